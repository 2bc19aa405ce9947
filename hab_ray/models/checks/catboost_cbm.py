"""CatBoost's .cbm, as far as hab-ray uses it: one output, symmetric trees and numeric splits.

The file is a FlatBuffer. CatBoost verifies that its tables lie inside it, but takes on trust the
depths, split numbers and column numbers in them. Its JSON form would be many times the size.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flatbuffers import Builder
from flatbuffers import number_types as types
from flatbuffers.table import Table

from hab_ray.models.checks import require

MAGIC, FORMAT = b"CBM1", "FlabuffersModel_v1"
MOST_LEVELS = 16
MOST_BORDERS = 254

# Field numbers, from model.fbs and features.fbs in CatBoost's source: of the model,
VERSION, TREES = 0, 1
# of its trees,
OUTPUTS, SPLITS, DEPTHS, STARTS, COLUMNS, VALUES, WEIGHTS, SCALE, BIAS = 0, 1, 2, 3, 5, 8, 9, 14, 16
# and of a column.
INDEX, FLAT_INDEX, BORDERS = 1, 2, 3

LISTS = {
    **dict.fromkeys((SPLITS, DEPTHS, STARTS), types.Int32Flags),
    **dict.fromkeys((VALUES, WEIGHTS, BIAS), types.Float64Flags),
}


@dataclass(frozen=True)
class Forest:
    lists: dict[int, np.ndarray]
    # For each column, where it is split. A split's number counts through all of them.
    borders: list[np.ndarray]


def checked_cbm(native: bytes, columns: int) -> bytes:
    require(native.startswith(_header(len(native) - 8)), "it is not a whole CatBoost model")
    forest = _read(memoryview(native)[8:], columns)
    _check(forest)
    core = _write(forest, Builder(len(native)))
    return _header(len(core)) + core


def _header(size: int) -> bytes:
    return MAGIC + max(size, 0).to_bytes(4, "little")


def _read(core: memoryview, columns: int) -> Forest:
    model = _table_at(core, 0)
    trees = _table_at(core, model.Pos + model.Offset(_slot(TREES)))
    outputs = trees.GetSlot(_slot(OUTPUTS), 0, types.Int32Flags)
    scale = trees.GetSlot(_slot(SCALE), 1.0, types.Float64Flags)
    listed = trees.Offset(_slot(COLUMNS))
    require(
        (outputs, scale, trees.VectorLen(listed)) == (1, 1, columns),
        "it does not give one output from its columns",
    )
    first = trees.Vector(listed)
    tables = [_table_at(core, first + 4 * number) for number in range(columns)]
    for number, table in enumerate(tables):
        stated = {
            table.GetSlot(_slot(field), -1, types.Int32Flags) for field in (INDEX, FLAT_INDEX)
        }
        require(stated == {number}, "its columns are misnumbered")
    return Forest(
        {field: _list(trees, field, kind) for field, kind in LISTS.items()},
        [_list(table, BORDERS, types.Float32Flags) for table in tables],
    )


def _check(forest: Forest) -> None:
    splits, depths = forest.lists[SPLITS], forest.lists[DEPTHS]
    require(len(depths), "it has no trees")
    require(0 <= depths.min() <= depths.max() <= MOST_LEVELS, "a tree has an impossible depth")
    leaves = (1 << depths).sum()
    lengths = {SPLITS: depths.sum(), VALUES: leaves, WEIGHTS: leaves, BIAS: 1}
    require(
        all(len(forest.lists[field]) == length for field, length in lengths.items())
        and np.array_equal(forest.lists[STARTS], depths.cumsum() - depths),
        "its lists do not fit the depths of its trees",
    )
    # Only borders that a split uses are stored, so columns cannot multiply one list between them.
    counts = list(map(len, forest.borders))
    require(max(counts) <= MOST_BORDERS and sum(counts) <= len(splits), "it has too many borders")
    require(((splits >= 0) & (splits < sum(counts))).all(), "a tree uses a split that is not there")


def _write(forest: Forest, builder: Builder) -> bytearray:
    def table(numbers: dict[int, int], parts: dict[int, int]) -> int:
        builder.StartObject(max(numbers | parts) + 1)
        for field, number in numbers.items():
            builder.PrependInt32Slot(field, number, None)
        for field, part in parts.items():
            builder.PrependUOffsetTRelativeSlot(field, part, 0)
        return builder.EndObject()

    columns = [
        table({INDEX: number, FLAT_INDEX: number}, {BORDERS: builder.CreateNumpyVector(borders)})
        for number, borders in enumerate(forest.borders)
    ]
    lists = {field: builder.CreateNumpyVector(values) for field, values in forest.lists.items()}
    trees = table({OUTPUTS: 1}, lists | {COLUMNS: builder.CreateVectorOfTables(columns)})
    builder.Finish(table({}, {VERSION: builder.CreateString(FORMAT), TREES: trees}))
    return builder.Output()


def _slot(field: int) -> int:
    return 4 + 2 * field


def _table_at(core: memoryview, pointer: int) -> Table:
    return Table(core, Table(core, 0).Indirect(pointer))


def _list(table: Table, field: int, kind: Any) -> np.ndarray:
    if place := table.Offset(_slot(field)):
        return table.GetVectorAsNumpy(kind, place)
    return np.zeros(0, types.to_numpy_type(kind))
