import os
import resource
import stat
from pathlib import Path

import boto3
import pytest
import s3fs
from moto.server import ThreadedMotoServer

from hab_ray import storage
from hab_ray.errors import StorageError

AWKWARD_NAMES = [
    "with space.csv",
    "낙동강.csv",
    "[2024].csv",
    "a*.csv",
    "a?.csv",
    "a::b.csv",
    "50%20#.csv",
]


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        s3fs.S3FileSystem.clear_instance_cache()
        client = boto3.client("s3")
        client.create_bucket(Bucket="river")
        yield client
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


@pytest.fixture(params=["path", "file", "s3"])
def folder(request, tmp_path):
    if request.param == "s3":
        request.getfixturevalue("s3")
        return f"s3://river/{tmp_path.name}/new [folder]"
    return ("file://" if request.param == "file" else "") + str(tmp_path / "new [folder]")


def test_names_are_literal_and_a_folder_lists_its_own_files_in_order(folder):
    for name in [*AWKWARD_NAMES, "ab.csv", ".hidden"]:
        storage.write_bytes(storage.join(folder, name), name.encode())
    storage.write_bytes(storage.join(folder, "below", "deep.csv"), b"")

    files = storage.list_files(folder)

    assert [file.name for file in files] == sorted([*AWKWARD_NAMES, "ab.csv"])
    for file in files:
        assert storage.read_bytes(file.location) == file.name.encode()
        assert file.size == len(file.name.encode())
        assert storage.list_files(file.location) == [file]
    storage.remove(storage.join(folder, "a*.csv"))
    assert not storage.exists(storage.join(folder, "a*.csv"))
    assert storage.exists(storage.join(folder, "ab.csv"))


def test_the_stamp_changes_when_a_file_is_rewritten_at_the_same_size(folder):
    location = storage.join(folder, "counts.csv")
    storage.write_bytes(location, b"1")
    before = storage.list_files(folder)
    assert storage.list_files(folder) == before
    storage.write_bytes(location, b"2")
    assert storage.list_files(folder)[0].stamp != before[0].stamp


@pytest.mark.parametrize("call", [storage.read_bytes, storage.list_files])
def test_a_missing_file_is_named(folder, call):
    with pytest.raises(StorageError, match=r"absent\.csv: cannot read: no such file"):
        call(storage.join(folder, "absent.csv"))


def test_a_file_is_among_the_sources_whether_named_or_in_a_folder(folder):
    source = storage.join(folder, "counts.csv")
    storage.write_bytes(source, b"1")
    assert storage.is_among(source, [source])
    assert storage.is_among(source, [folder])
    assert not storage.is_among(storage.join(folder, "new.csv"), [source, folder])


def test_a_source_is_known_through_a_link(tmp_path):
    (tmp_path / "counts.csv").touch()
    (tmp_path / "link.csv").symlink_to("counts.csv")
    assert storage.is_among(tmp_path / "link.csv", [tmp_path / "counts.csv"])


def test_a_write_that_runs_out_of_room_leaves_the_earlier_file_and_nothing_else(tmp_path):
    model = tmp_path / "model.hab"
    model.write_bytes(b"earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(StorageError, match=r"model\.hab: cannot write: File too large"):
            storage.write_bytes(model, bytes(100_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert model.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [model]


def test_a_refused_upload_leaves_the_earlier_object(s3, monkeypatch):
    storage.write_bytes("s3://river/model.hab", b"earlier")
    # The server now checks signatures, and knows no such key.
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
    with pytest.raises(StorageError, match=r"s3://river/model\.hab: cannot write"):
        storage.write_bytes("s3://river/model.hab", b"later")
    monkeypatch.undo()
    assert storage.read_bytes("s3://river/model.hab") == b"earlier"


def test_a_new_file_has_ordinary_permissions_and_a_private_one_stays_private(tmp_path):
    plain, new, private = (tmp_path / name for name in ("plain", "new", "private"))
    plain.touch()
    private.touch(mode=0o600)
    storage.write_bytes(new, b"1")
    storage.write_bytes(private, b"1")
    assert new.stat().st_mode == plain.stat().st_mode
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    storage.write_bytes(tmp_path / "link", b"1")
    assert (tmp_path / "target").read_bytes() == b"1"

    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    storage.write_bytes(tmp_path / "pipe", b"2")
    assert os.read(reader, 10) == b"2"
    os.close(reader)


def test_places_that_cannot_hold_a_file_are_explained(tmp_path):
    (tmp_path / "file").touch()
    for location, cause in [
        (tmp_path, "Is a directory"),
        (f"{tmp_path}/new/", "names a folder"),
        (tmp_path / "file" / "below.csv", "is a file, not a folder"),
        ("nowhere://bucket/a.csv", "Protocol not known"),
    ]:
        with pytest.raises(StorageError, match=cause):
            storage.write_bytes(location, b"1")


def test_a_jobs_temporary_folder_is_refused(tmp_path, monkeypatch):
    job = tmp_path / "session" / "runtime_resources" / "working_dir_files" / "_ray_pkg_1"
    job.mkdir(parents=True)
    monkeypatch.chdir(job)
    with pytest.raises(StorageError, match="job's temporary folder"):
        storage.write_bytes("forecast.csv", b"1")
    assert not Path("forecast.csv").exists()
