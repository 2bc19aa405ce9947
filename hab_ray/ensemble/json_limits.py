"""Limits on parsed JSON before it is validated, since each fault found takes memory of its own."""

from collections.abc import Iterator
from typing import Any

from hab_ray.models.checks import require

# Room for the most stations that can be read.
MOST_ITEMS = 200_000
# A name is repeated in every row of a table, so a long one would be multiplied.
LONGEST_TEXT = 1000


def refuse_sprawling(parsed: Any) -> None:
    for count, item in enumerate(_items(parsed)):
        require(count < MOST_ITEMS, "it holds more than a model can")
        if isinstance(item, str):
            require(len(item) <= LONGEST_TEXT, "a text in it is longer than a model's can be")


def _items(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict | list):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _items(part)
