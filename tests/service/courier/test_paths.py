"""Where a guest lets results go, and how a host's copies are named to guests."""

import json

import pytest

from prioq_gui.common.uploads import as_guests_see
from prioq_gui.service.courier.homes import is_allowed


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/home/me/shot/render/0001.png", True),
        ("/home/me/.cache/out/0001.png", True),
        ("/home/me/shot/.ssh/keys", False),
        ("/home/me/shot/../other/0001.png", False),
        ("/home/me/shot2/0001.png", False),
        ("/home/me/shot", False),
        ("shot/0001.png", False),
    ],
)
def test_a_result_must_lie_plainly_in_a_folder_that_was_asked_for(path, allowed):
    assert is_allowed(path, ["/home/me/shot", "/home/me/.cache/out"]) == allowed


def test_a_windows_host_names_its_copies_as_each_guest_does():
    uploads = "C:\\Data\\uploads"
    results = f"{uploads}\\{'a' * 16}\\results\\prioq-copy"
    parcel = f"{uploads}\\{'b' * 16}\\{'c' * 32}\\prioq-copy"
    paths = [f"{results}\\top\\home\\me\\1.png", f"{parcel}\\D\\show\\a.blend", "E:\\shared\\b.mov"]

    seen = as_guests_see(json.dumps(uploads)[1:-1], json.dumps(paths))

    assert json.loads(seen) == ["/home/me/1.png", "D:/show/a.blend", "E:\\shared\\b.mov"]
