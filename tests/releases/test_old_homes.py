"""A data directory of each release must open whole. See write_home.py."""

import json
import shutil
from pathlib import Path

import pytest

from prioq_gui.api import protocol
from prioq_gui.home import Home
from prioq_gui.models.preferences import Preferences
from prioq_gui.store.courier_ledger import CourierLedger
from prioq_gui.store.documents import load_document
from prioq_gui.store.farms import FarmFile
from tests.releases.write_home import ROOT

RELEASES = ["0.1.0", "0.2.0"]
# These follow from the clock, or from the project's files, which are not kept.
NOT_STORED = ("ready_", "activity", "problem", "preview", "machines")


def differences(old, new, where):
    """A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if not key.startswith(NOT_STORED)):
            yield from differences(old[key], new.get(key, "missing"), f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, where)
    elif old != new:
        yield where, old, new


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_a_release_wrote_is_found(release, queue, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.zip"), tmp_path)
    assert any(queue.home.glob("queue/*.qb"))

    for asked, old in json.loads((tmp_path / "answers.json").read_text()).items():
        new = json.loads(queue.cli(*asked.split(), "--json").stdout)
        assert list(differences(old, new, asked)) == []
    jobs = {job.name: job for job in queue.jobs()}
    since_the_first = {} if release == "0.1.0" else {"sent.mov": "done"}
    assert {name: job.state for name, job in jobs.items()} == {
        **since_the_first,
        "take.mov": "done",
        "sh010.blend": "held",
        "a.anim": "held",
        **{state: state for state in ("queued", "failed", "cancelled")},
        **{f"batch {number}": "held" for number in (1, 2, 3)},
    }
    assert 2 <= queue.show(jobs["sh010.blend"].id).stop_details[0].made < 200
    assert queue.cli("log", jobs["failed"].id).stdout.endswith("why\n")
    status = queue.status()
    assert (status.paused, status.notices) == (True, [])
    assert status.hours == "Mon-Fri 19:00-08:00; Sat-Sun all day"

    catalog = json.loads(queue.cli("routes", "--json").stdout)
    assert {"client", "anim"} <= {route["name"] for route in catalog["routes"]}
    assert catalog["problems"] == []
    desk, *_ = load_document(queue.home / "farm.json", FarmFile, tmp_path).members
    assert (desk.name, desk.drained, desk.hours) == ("desk", True, "Sat-Sun all day")
    lending = queue.client.send(protocol.GetLending())
    assert (lending.on, lending.offer.name, lending.offer.slots) == (False, "desk", 2)
    preferences = Preferences(Home.inside(queue.home))
    assert (preferences.get("theme", ""), preferences.get("timeline", True)) == ("dark", False)

    # It goes on working, and a job still has the environment that it was added in.
    queue.set("hours", "always")
    queue.client.send(protocol.Pause(False))
    queue.wait_for(jobs["queued"].id, "done")
    assert queue.client.send(protocol.ReadLog(jobs["queued"].id, 1, 1)).text == "sh010\n"
    assert queue.add_command("true") == len(jobs) + 1


@pytest.mark.parametrize("release", RELEASES[1:])  # guests of 0.1.0 sent no files
def test_what_a_guest_of_a_release_sent_and_got_back_is_remembered(release, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.zip"), tmp_path)
    host = (tmp_path / "guest" / "host.txt").read_text()
    ledger, folder = CourierLedger(tmp_path / "guest" / "courier.db"), f"{ROOT}/laptop"
    video, movie = f"{folder}/sent.mov", f"{folder}/sent.mp4"
    assert ledger.was_sent(video)
    assert list(ledger.last_parcel(host, video)) == [video]
    assert ledger.folders(host) == [folder]
    assert ledger.written_under(host, folder) == {movie: movie}
