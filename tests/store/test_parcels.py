"""A guest's uploads on the host: their limit, their checks, and when they are deleted."""

import time
from pathlib import Path

import blake3
import pytest

from prioq_gui.common.copies import in_copy
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.uploads import parcel_root
from prioq_gui.store.contents import SpoiledError
from prioq_gui.store.manifests import encode_manifest, parcel_name
from prioq_gui.store.parcels import Parcels

MOST = 25_000


@pytest.fixture
def parcels(tmp_path):
    return Parcels(str(tmp_path))


def digest(data):
    return blake3.blake3(data).hexdigest()


def send(parcels, contents):
    files = {path: digest(data) for path, data in contents.items()}
    for data in (*contents.values(), manifest := encode_manifest(files)):
        parcels.take(digest(data), 0, data, len(data), MOST)
    parcels.unpack(parcel_name(files), digest(manifest), lambda _: None)
    return parcel_name(files)


def test_room_is_made_from_unused_parcels_and_never_from_those_of_jobs(parcels, tmp_path):
    used = send(parcels, {"C:\\show\\a.blend": b"a" * 10_000, "C:\\show\\empty": b""})
    unused = send(parcels, {"/b.blend": b"b" * 10_000})

    parcels.make_room(1000, MOST, [used], set())
    assert parcels.has(unused)
    parcels.make_room(15_000, MOST, [used], set())
    assert not parcels.has(unused)
    with pytest.raises(BadInputError, match="other jobs and files take 10 kB"):
        parcels.make_room(15_001, MOST, [used], set())
    with pytest.raises(BadInputError, match="the host keeps 25 kB"):
        parcels.take("0" * 64, 0, b"the start of it", 15_001, MOST)

    kept = in_copy(parcel_root(str(tmp_path), used), "C:\\show\\a.blend")
    assert Path(kept).read_bytes() == b"a" * 10_000


def test_old_uploads_go_unless_a_job_needs_them(parcels):
    used = send(parcels, {"/a": b"a", "/both": b"both"})
    unused = send(parcels, {"/b": b"b", "/both": b"both"})

    parcels.prune(time.time() - 60, [])
    assert parcels.has(unused)
    parcels.prune(time.time() + 60, [used])

    assert (parcels.has(used), parcels.has(unused)) == (True, False)
    assert [parcels.received(digest(data)) for data in (b"a", b"both", b"b")] == [-1, -1, 0]


def test_a_spoiled_file_and_a_path_out_of_the_copy_are_refused(parcels, tmp_path):
    parcels.take(digest(b"right"), 0, b"ri", 5, MOST)
    assert parcels.received(digest(b"right")) == 2
    with pytest.raises(SpoiledError):
        parcels.take(digest(b"right"), 2, b"ngs", 5, MOST)
    assert parcels.received(digest(b"right")) == 0

    with pytest.raises(BadInputError, match="not a path that this computer can keep"):
        send(parcels, {"../../out": b"x"})
    assert not [*tmp_path.rglob("out")]
