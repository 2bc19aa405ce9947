import shutil
from pathlib import Path

import pytest

import hab_ray
from hab_ray import storage
from hab_ray.errors import StorageError
from hab_ray.training import libraries
from hab_ray.training.run_folder import TABLES_AND_PAGES, open_run, run_key


@pytest.fixture(params=["path", "uri"])
def out(request, tmp_path):
    return str(tmp_path / "run") if request.param == "path" else f"memory://{tmp_path.name}/run"


def publish(run, content):
    run.ledger.flush()
    run.publish(dict.fromkeys(TABLES_AND_PAGES, content), content)


def attempt(out, data, overwrite=False, finish=True):
    """Train on `data`, and give what there was to resume from."""
    with open_run(out, data, overwrite) as run:
        recalled = run.ledger.recall("trial")
        run.ledger.keep("trial", data.encode())
        if finish:
            publish(run, data.encode())
    return recalled


def outputs(out):
    return {storage.read_bytes(storage.join(out, n)) for n in ("model.hab", *TABLES_AND_PAGES)}


def test_an_unfinished_run_is_resumed_only_by_an_equal_one(out):
    attempt(out, "old", finish=False)
    with pytest.raises(StorageError, match="--overwrite"):
        attempt(out, "new")
    assert attempt(out, "old", finish=False) == b"old"
    assert attempt(out, "new", overwrite=True) is None


def test_overwrite_keeps_the_old_model_until_the_new_one_is_whole(out):
    attempt(out, "old")
    attempt(out, "new", overwrite=True, finish=False)
    assert outputs(out) == {b"old"}
    with pytest.raises(StorageError, match="--overwrite"):
        attempt(out, "new")
    assert attempt(out, "new", overwrite=True) == b"new"
    assert outputs(out) == {b"new"}
    assert len(storage.list_files(storage.join(out, "resume"))) == 2


def test_overwrite_trains_a_finished_run_afresh(out):
    attempt(out, "same")
    with open_run(out, "same", overwrite=False) as run:
        assert run.is_finished()
    with open_run(out, "same", overwrite=True) as run:
        assert not run.is_finished()
        assert not len(run.ledger)


@pytest.mark.parametrize("name", ["model.hab", "scores.csv"])
def test_a_file_from_elsewhere_is_not_replaced(out, name):
    storage.write_bytes(storage.join(out, name), b"precious")
    with pytest.raises(StorageError, match="--overwrite"):
        attempt(out, "new")


def test_a_damaged_entry_is_done_again(out):
    attempt(out, "data", finish=False)
    (entry,) = (f for f in storage.list_files(storage.join(out, "resume")) if "done" in f.name)
    storage.write_bytes(entry.location, storage.read_bytes(entry.location)[:-1])
    assert attempt(out, "data") is None


@pytest.mark.parametrize("failing", ["trials.csv", "model.hab", ".done"])
def test_a_failed_write_leaves_the_earlier_run_whole(out, monkeypatch, failing):
    attempt(out, "old")
    write = storage.write_bytes

    def full(location, data):
        if location.endswith(failing):
            raise StorageError("No space left on device")
        write(location, data)

    monkeypatch.setattr(storage, "write_bytes", full)
    with pytest.raises(StorageError, match="No space"):
        attempt(out, "new", overwrite=True)
    assert outputs(out) == {b"old"}


def test_of_two_runs_on_one_uri_only_the_later_publishes(tmp_path):
    out = f"memory://{tmp_path.name}/run"
    with open_run(out, "earlier", overwrite=True) as earlier:
        attempt(out, "later", overwrite=True)
        with pytest.raises(StorageError, match="a later run"):
            publish(earlier, b"earlier")
    assert outputs(out) == {b"later"}


def test_changed_model_code_or_libraries_change_the_run_key(tmp_path, monkeypatch):
    package = shutil.copytree(Path(hab_ray.__file__).parent, tmp_path / "hab_ray")
    monkeypatch.setattr(hab_ray, "__file__", str(package / "__init__.py"))
    keys = [run_key("data")]
    (package / "cli" / "train.py").write_text("")
    assert run_key("data") == keys[0]
    (package / "models" / "xgboost.py").write_text("")
    keys.append(run_key("data"))
    monkeypatch.setattr(libraries, "version", lambda _: "99")
    assert len({*keys, run_key("data")}) == 3
