"""A farm from the computers in a room, none of which has a folder or an address of another's."""

import contextlib
import json
import os

import psutil
import pytest

from prioq_gui.api import protocol
from tests.support.far_guest import FarGuest
from tests.support.far_project import MB, assert_as_bare_blender, make_project, paint
from tests.support.real_farm import Cable, RealFarm, attempts_of, blind_to
from tests.support.real_queue import RealQueue, eventually

FRAMES = 6


@pytest.mark.timeout(400)
def test_a_guest_s_scene_rides_through_a_cut_link_a_killed_worker_and_a_killed_queue(queue):
    with contextlib.ExitStack() as stack:
        cables = [stack.enter_context(contextlib.closing(Cable(each))) for each in range(3)]
        listen = f"{cables[0].host}:0"
        farm = RealFarm(queue, listen)
        artist = FarGuest(queue, before=cables[0].before, listen=listen)
        stack.callback(artist.close)
        homes = {}
        for name, cable in zip(("desk", "laptop"), cables[1:], strict=True):
            homes[name] = queue.folder / f"home of {name}"
            cable.limit(16)
        joins = {
            name: joiner(farm, name, cable, homes)
            for name, cable in zip(homes, cables[1:], strict=True)
        }
        for join in joins.values():
            stack.callback(join().kill)
        paint(sky := artist.folder / "textures" / "sky é.png", (0.2, 0.4, 0.9), 5 * MB)
        make_project(artist, sky, FRAMES)
        size = sum(each.stat().st_size for each in artist.disk.rglob("*.*"))
        for name in homes:
            farm.wait_for(name)
        queue.set("lost_seconds", 8)

        job = artist.add("shots/shot.blend")
        eventually(lambda: min(cable.bytes_sent for cable in cables[1:]) > 2 * MB)
        assert "Sending files to" in eventually(lambda: sending(queue, job))
        cables[1].cut()
        farm.workers["laptop"].kill()
        assert max(cable.bytes_sent for cable in cables[1:]) < size
        farm.wait_for("desk", "away")
        psutil.Process(queue.pid()).kill()
        stack.callback(joins["laptop"]().kill)
        cables[1].mend()
        eventually(lambda: queue.show(job).outputs)
        psutil.Process(queue.pid()).kill()
        queue.wait_for(job, "done")
        artist.cli("wait", job)

        assert_as_bare_blender(artist, "shots/render")
        assert len(os.listdir(artist.disk / "shots" / "render")) == FRAMES
        attempts = attempts_of(queue.show(job))
        assert {each.machine for each in attempts} == {"desk", "laptop"}
        assert {each.outcome for each in attempts} - {"yielded"} == {"interrupted", "done"}
        assert max(cable.bytes_sent for cable in cables[1:]) < size + 2 * MB  # it resumed


def sending(queue, job):
    return (activity := queue.show(job).activity).startswith("Sending") and activity


def joiner(farm, name, cable, homes):
    invitation = farm.queue.cli("farm", "invite", "--name", name).stdout.strip()
    for home in homes.values():
        home.mkdir(mode=0o700, exist_ok=True)
    hidden = blind_to(farm.queue.home, *(each for each in homes.values() if each != homes[name]))
    options = {"invitation": invitation, "before": [*cable.before, *hidden]}
    return lambda: farm.join(name, PRIOQ_HOME=str(homes[name]), **options)


def test_one_invitation_joins_a_person_and_lends_their_computer(queue, tmp_path):
    queue.set("slots", 0)
    share = ("share", "--listen", "127.0.0.1:0", "--role", "artist", "--name")
    plain, lending = queue.cli(*share, "Visitor"), queue.cli(*share, "Animator", "--lend")
    own = RealQueue(tmp_path / "their home", tmp_path)
    there = {"env": os.environ | {"PRIOQ_HOME": str(own.home)}}
    try:
        refused = own.cli("connect", plain.stdout, "--lend", status=1, **there).stderr
        assert "does not let you lend" in refused and not own.client.send(protocol.GetLending()).on
        own.cli("connect", lending.stdout, "--lend", **there)
        [machine] = attempts_of(queue.wait_for(job := queue.add_command("true"), "done"))
        assert json.loads(own.cli("show", job, "--json", **there).stdout)["state"] == "done"
        assert [each.name for each in queue.status().machines] == ["", machine.machine]

        queue.cli("farm", "remove", machine.machine)
        own.cli("connect", lending.stdout, "--lend", status=1, **there)
        queue.cli("share", "set", "Animator", "--lend")
        own.cli("connect", lending.stdout, "--lend", **there)
        eventually(lambda: own.client.send(protocol.GetLending()).connected)
        queue.cli("share", "revoke", "animator")
        assert len(queue.status().machines) == 1
        eventually(lambda: not own.client.send(protocol.GetLending()).on)
    finally:
        own.client.close()
        own.kill_everything()
