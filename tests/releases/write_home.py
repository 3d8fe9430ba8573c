"""Write this version's data directory, for every later version to open.

Run `python -m tests.releases.write_home` once for each release, and never change an older archive.
It holds no secret: the private keys are left out, and the farm's secret is all zeros.
"""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import sys
from pathlib import Path

from prioq_gui import __version__
from prioq_gui.api import protocol
from prioq_gui.api.farm import LendingTerms
from prioq_gui.api.routes import Route, RouteStop
from prioq_gui.client import JobRequest
from prioq_gui.client.invitations import parse_farm_invitation, parse_invitation
from prioq_gui.home import Home
from prioq_gui.models.preferences import Preferences
from tests.support.media import make_scene, make_video
from tests.support.real_queue import RealQueue, eventually, write

ROOT = Path("/tmp/prioq-release")  # every stored path is in here
LOOPBACK = "127.0.0.1:0"
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "HOME": str(ROOT),
    "LOGNAME": "artist",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PRIOQ_HOME": str(ROOT / "home"),
    "SHOT": "sh010",
}
LISTINGS = ("lane list", "watch list", "share list", "farm status", "weight", "alert list")
LEFT_OUT = ("*.lock", ".lock", "*-shm", "endpoint.json", "service.log", "workers", "cache")


def send_as_a_guest(queue):
    guest = RealQueue(ROOT / "guest", ROOT)
    there = {"env": ENVIRONMENT | {"PRIOQ_HOME": str(guest.home)}}
    invited = queue.cli("share", "--name", "Editor", "--role", "artist", "--listen", LOOPBACK)
    try:
        guest.cli("connect", invited.stdout, **there)
        video = make_video(ROOT / "laptop" / "sent.mov", 0.2)
        guest.cli("wait", guest.add(video, "--field", "task=7", **there), **there)
    finally:
        guest.kill_everything()
    keep_the_ledger(guest.home, parse_invitation(invited.stdout))


def keep_the_ledger(home, invitation):
    """It is copied afresh, since its free pages may still hold the invitation's token."""
    kept = write(ROOT / "kept" / "guest" / "host.txt", invitation.fingerprint).parent
    with contextlib.closing(sqlite3.connect(home / "courier.db", isolation_level=None)) as db:
        hidden = invitation.token, "0" * len(invitation.token)
        db.execute("UPDATE hosts SET invitation = replace(invitation, ?, ?)", hidden)
        db.execute("VACUUM INTO ?", (str(kept / "courier.db"),))
    assert invitation.token.encode() not in (kept / "courier.db").read_bytes()


def add_jobs(queue):
    scene = make_scene(queue.folder / "sh010.blend", 200)
    queue.wait_for(queue.add(make_video(queue.folder / "take.mov"), "--route", "client"), "done")
    queue.wait_for(queue.add("--name", "failed", "--", "sh", "-c", "echo why; exit 3"), "failed")
    half = queue.add(scene, "--route", "review", "--project", "Forêt", "--priority", 8)
    eventually(lambda: queue.show(half).stop_details[0].made >= 2)
    queue.cli("pause", half)
    queue.wait_for(half, "held")
    queue.cli("note", half, "Too dark", "--frame", 1)
    send_as_a_guest(queue)
    queue.cli("pause")
    queue.add(write(queue.folder / "a.anim"), "--frames", "1-9x2", "--hold", "--needs", "gpu")
    line = ("--", "sh", "-c", "echo $SHOT")
    queue.add("--name", "queued", "--due", "2030-01-31 09:00", "--lane", "upload", *line, cwd="/")
    queue.cli("cancel", queue.add("--name", "cancelled", "--", "true"))


def set_up_the_studio(queue):
    """Returns the farm's secret."""
    (queue.folder / "incoming").mkdir()
    write(queue.folder / "incoming" / "b.anim")
    queue.cli("watch", "add", "incoming", "--interval", "manual", "--quiet", 0, "--priority", 7)
    eventually(lambda: queue.status().watches[0].waiting)
    queue.cli("share", "folder", queue.folder, "--as", "P:\\show")
    queue.cli("share", "--name", "Lighting", "--ceiling", 6, "--listen", LOOPBACK)
    queue.cli("share", "off")
    invitation = queue.client.send(protocol.StartFarm(LOOPBACK))
    offer = LendingTerms(invitation=invitation, listen=LOOPBACK, name="desk", slots=2, tags="gpu")
    queue.client.send(protocol.Lend(offer))
    eventually(lambda: len(queue.status().machines) == 2)
    queue.client.send(protocol.SetMachine("desk", drained=True, hours="Sat-Sun all day"))
    queue.client.send(protocol.Lend(None))
    queue.cli("farm", "invite", "--name", "laptop")
    queue.cli("farm", "keep-off", "desk", queue.order()[0])
    queue.cli("weight", "Forêt", 2)
    queue.cli("alert", "add", "http://127.0.0.1:9/", "--format", "webhook", "--on", "sent_back")
    queue.cli("farm", "stop")
    queue.set("hours", "Mon-Fri 19:00-08:00; Sat-Sun all day")
    return parse_farm_invitation(invitation).secret


def write_home(queue):
    """Returns what the command line says of it."""
    queue.set("keep_days", 1e6)
    queue.cli("lane", "set", "upload", "--limit", 2, "--gap", 1)
    queue.frame_recipe()
    stops = [RouteStop(recipe="encode", settings={"format": "webm"}), RouteStop(recipe="deliver")]
    queue.client.send(protocol.SaveRoute(Route(name="client", stops=stops)))
    add_jobs(queue)
    secret = set_up_the_studio(queue)
    queue.stop()
    asked = [*LISTINGS, *(f"show {job.id}" for job in queue.jobs())]
    answers = {each: json.loads(queue.cli(*each.split(), "--json").stdout) for each in asked}

    # Killed at once, so that these are still in their batch file.
    processes = queue.processes()
    batch = [JobRequest(command=["true"], name=f"batch {n}", hold=True) for n in (1, 2, 3)]
    queue.client.send(protocol.Add(batch, "batch", "/", ENVIRONMENT))
    for process in processes:
        process.suspend()
    queue.kill_everything()
    assert any(queue.home.glob("queue/*.qb"))

    for name in ("farm.json", "lending.json", "sharing.json"):
        text = (queue.home / name).read_text().replace(secret, "0" * len(secret))
        (queue.home / name).write_text(re.sub(r'"key": "[^"]+"', '"key": ""', text))
    preferences = Preferences(Home.inside(queue.home))
    preferences.set("theme", "dark")
    preferences.set("timeline", False)
    preferences.save()
    return answers


def main():
    archive = Path(__file__).with_name(__version__)
    if Path(f"{archive}.zip").exists():
        sys.exit(f"{archive}.zip is there already.")
    os.environ.clear()
    os.environ.update(ENVIRONMENT)
    ROOT.mkdir()
    (ROOT / "show").mkdir()
    queue = RealQueue(ROOT / "home", ROOT / "show")
    try:
        write(ROOT / "kept" / "answers.json", json.dumps(write_home(queue), indent=1))
        shutil.copytree(queue.home, ROOT / "kept/home", ignore=shutil.ignore_patterns(*LEFT_OUT))
        shutil.make_archive(str(archive), "zip", ROOT / "kept")
    finally:
        queue.kill_everything()
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
