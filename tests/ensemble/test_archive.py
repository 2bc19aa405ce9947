import io
import json
import pickletools
import subprocess
import sys
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hab_ray
from hab_ray.ensemble.archive import pack, unpack
from hab_ray.errors import ModelError


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def altered(model, files=None, **fields):
    manifest = model.manifest.model_dump(mode="json") | fields
    return zipped({"manifest.json": json.dumps(manifest), **model.files, **(files or {})})


def test_a_saved_model_forecasts_as_before(river_model, river_model_file, river):
    pd.testing.assert_frame_equal(
        hab_ray.forecast(river_model_file, river), hab_ray.forecast(river_model, river)
    )


def test_an_archive_holds_no_pickle(river_model_file):
    with zipfile.ZipFile(river_model_file) as archive:
        for name in archive.namelist():
            assert name.endswith((".json", ".txt", ".cbm", ".safetensors"))
            with pytest.raises((ValueError, IndexError)):
                pickletools.dis(archive.read(name), io.StringIO())


@settings(max_examples=30)
@given(share=st.floats(0, 0.999))
def test_a_truncated_archive_is_refused(river_model_file, share):
    whole = river_model_file.read_bytes()
    with pytest.raises(ModelError, match="cut short"):
        unpack(whole[: int(share * len(whole))], "model.hab")


@settings(max_examples=60)
@given(place=st.one_of(st.integers(0, 200), st.integers(-3000, -1), st.integers(0, 200_000)))
def test_a_changed_byte_is_refused_or_harmless(river_model_file, river_model, place):
    damaged = bytearray(river_model_file.read_bytes())
    damaged[place] ^= 0x55
    try:
        assert unpack(bytes(damaged), "model.hab").files == river_model.files
    except ModelError as error:
        assert "model.hab" in str(error)


@pytest.mark.parametrize(
    "content", [b"station,date\n", zipped({"a.txt": "x"}), zipped({"manifest.json": "[1]"})]
)
def test_a_foreign_file_is_refused(content):
    with pytest.raises(ModelError, match=r"other\.hab is not a hab-ray model"):
        unpack(content, "other.hab")


def test_a_newer_format_asks_for_an_upgrade(river_model):
    with pytest.raises(ModelError, match=r"format 99.*Upgrade hab-ray"):
        unpack(altered(river_model, format=99, groups="laid out anew"), "model.hab")


def test_an_archive_that_unpacks_to_too_much_is_refused_unread(river_model):
    with pytest.raises(ModelError, match="unpacks to more"):
        unpack(altered(river_model, {"padding": bytes(70 << 20)}), "model.hab")


def test_an_archive_that_lists_too_many_entries_is_refused_unopened(monkeypatch):
    entries = zipped({"a": ""}) * 200_001
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(ModelError, match="unpacks to more"):
        unpack(entries, "model.hab")


def test_a_model_that_packs_very_well_still_opens(river_model):
    files = {**river_model.files, "tables/trials.json": b"0," * 4_000_000}
    assert unpack(pack(replace(river_model, files=files)), "model.hab").files == files


@pytest.mark.parametrize(
    ("free_mb", "content"),
    [(1, b""), (100, b"x" * (40 << 20)), (100, b"[" + b"0," * 1_000_000)],
    ids=["the file", "its bytes", "its values"],
)
def test_an_archive_that_needs_more_than_the_free_memory_is_refused(
    river_model, tmp_path, monkeypatch, free_mb, content
):
    (tmp_path / "model.hab").write_bytes(altered(river_model, {"tables/trials.json": content}))
    hab_ray.load_model(tmp_path / "model.hab")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_mb << 20))
    with pytest.raises(ModelError, match=rf"model\.hab could take .* and {free_mb} MB are free"):
        hab_ray.load_model(tmp_path / "model.hab")


def test_nothing_in_an_archive_reaches_the_disk(river_model, river, tmp_path, monkeypatch):
    (tmp_path / "inside").mkdir()
    monkeypatch.chdir(tmp_path / "inside")
    names = {"../escaped": b"x", str(tmp_path / "absolute"): b"x"}
    with pytest.raises(ModelError, match="is not a model's"):
        unpack(altered(river_model, names), "model.hab")
    hab_ray.forecast(unpack(altered(river_model), "model.hab"), river)
    assert [path.name for path in tmp_path.rglob("*")] == ["inside"]


@pytest.mark.parametrize("ending", ["h1.json", ".txt", ".cbm", "weights.safetensors"])
def test_a_member_that_its_library_cannot_read_is_a_clear_error(river_model, river, ending):
    name = next(name for name in river_model.files if name.endswith(ending))
    with pytest.raises(ModelError, match=r"model\.hab is damaged"):
        hab_ray.forecast(unpack(altered(river_model, {name: b"junk"}), "model.hab"), river)


def test_the_same_model_packs_to_the_same_bytes(river_model, river_model_file):
    assert pack(river_model) == river_model_file.read_bytes()


def test_forecasting_never_imports_ray(river_model_file):
    script = (
        "import sys, hab_ray\n"
        "data = list(hab_ray.simulate(3, 5, 1))\n"
        "hab_ray.forecast(sys.argv[1], data, drivers=True)\n"
        "hab_ray.score(hab_ray.backtest(sys.argv[1], data, '2024-01-01'))\n"
        "print(sorted({'ray', 'hyperopt'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, river_model_file], text=True)
    assert printed == "[]\n"
