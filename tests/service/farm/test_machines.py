import json
import os

import psutil

from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from prioq_gui.api.farm import LendingTerms
from prioq_gui.api.routes import RouteStop
from prioq_gui.client import JobRequest
from tests.support.media import make_picture, make_scene, make_video
from tests.support.real_farm import attempts_of
from tests.support.real_queue import PRIOQ, RealQueue, eventually, lines, stand_in, write


def activity(queue, job):
    return describe_activity(queue.show(job), queue.status())


def test_commands_logs_tags_and_the_machine_s_controls(queue, farm, tmp_path):
    worker = farm.join("ws1", "--slots", 2, "--tag", "GPU")
    machine = farm.wait_for("ws1")
    assert (machine.slots, machine.tags) == (2, ("gpu",))
    assert set(machine.programs) == {"blender", "ffmpeg"}

    picky = queue.add("--needs", "gpu,big", "--priority", 9, "--", "only-on-big-machines")
    line = f"head -c 3000000 /dev/zero; {' '.join(PRIOQ)} report --value $SHOT-$WORKER; exit 3"
    loud = queue.add("--needs", "gpu", "--", "sh", "-c", line, env=os.environ | {"SHOT": "sh010"})
    failed = queue.wait_for(loud, "failed")
    assert failed.value == "sh010-ws1" and "exit status 3" in failed.error
    assert queue.client.send(protocol.ReadLog(loud, 1, 1)).size == 3_000_000
    assert activity(queue, picky) == "No machine has tag big"

    endless = queue.add_shell("setsid sleep 1000 & sleep 1000")
    eventually(lambda: len(farm.tasks_of("ws1")) >= 3)
    queue.client.send(protocol.SetMachine("WS1", drained=True))
    assert (farm.machines()["ws1"].state, farm.machines()["ws1"].jobs) == ("draining", [endless])
    queue.client.send(protocol.Cancel([endless]))
    assert not farm.tasks_of("ws1")
    waiting = queue.add_command("true")
    assert activity(queue, waiting) == "Waiting for a machine"
    queue.cli("farm", "hours", "ws1", "Mon-Sun 0-24 off")
    queue.cli("farm", "resume", "ws1")
    assert activity(queue, waiting) == "Outside working hours"
    [_, listed] = json.loads(queue.cli("farm", "status", "--json").stdout)["machines"]
    assert (listed["name"], listed["state"]) == ("ws1", "resting")
    queue.client.send(protocol.SetMachine("ws1", hours="always"))
    queue.wait_for(waiting, "done")

    assert 'no machine "ws2"' in queue.cli("farm", "remove", "ws2", status=2).stderr
    queue.cli("farm", "remove", "ws1")
    assert worker.wait() == 0
    assert "was removed from the farm" in farm.said("ws1")
    assert farm.machines() == {}


def test_paths_are_mapped_and_a_worker_that_cannot_see_them_is_passed_over(queue, farm, tmp_path):
    show, out, mount = tmp_path / "show", tmp_path / "out", tmp_path / "mount"
    shot = str(write(show / "a.anim"))
    mount.symlink_to(show)
    for folder in (out, tmp_path / "own disk"):
        folder.mkdir()
    queue.recipe("anim", 'echo "$1" > "$2/f$3.txt"', "f{frame}.txt", ["{frame}"])
    maps = [f"{show}={mount}", f"{out}={tmp_path}/own disk", f"{tmp_path}/far={tmp_path}/none"]
    farm.join("ws1", *(f"--map={each}" for each in maps))
    stops = [RouteStop(recipe="anim"), RouteStop(recipe="notify")]
    seen, elsewhere, unseen = queue.client.add(
        JobRequest(file=shot, frames="1-2", stops=stops),
        JobRequest(file=shot, frames="1", output=str(out), priority=9),
        JobRequest(file=str(write(tmp_path / "far" / "b.anim")), frames="1", priority=9),
    )
    done = queue.wait_for(seen, "done")
    assert [path.startswith(str(show)) for path in done.outputs] == [True, True]
    assert open(done.outputs[0]).read() == f"{mount}/a.anim\n"  # noqa: SIM115
    assert attempts_of(done)[-1].machine == ""  # a notification belongs on the artist's desktop

    eventually(lambda: queue.show(elsewhere).passed_over and queue.show(unseen).passed_over)
    assert f"ws1: It cannot see {tmp_path}/own disk, where the output" in activity(queue, elsewhere)
    assert (
        f"ws1 was passed over. It cannot see {tmp_path}/none/b.anim."
        in queue.show(unseen).warnings[0]
    )
    assert list(out.iterdir()) == list((tmp_path / "own disk").iterdir()) == []
    (tmp_path / "none").symlink_to(tmp_path / "far")
    queue.client.send(protocol.SetMachine("ws1", drained=False))
    assert [a.outcome for a in attempts_of(queue.wait_for(unseen, "done"))] == ["declined", "done"]
    queue.set("slots", 1)
    assert attempts_of(queue.wait_for(elsewhere, "done"))[-1].machine == ""


def test_a_worker_that_fails_everything_is_benched(queue, farm, tmp_path):
    farm.join("broken", "--slots", 1)
    farm.wait_for("broken")
    farm.join("sound", "--slots", 1)
    farm.wait_for("sound")
    line = f"echo $WORKER >> {tmp_path}/ran; [ $WORKER = sound ] && sleep 0.3"
    jobs = queue.client.add(*[JobRequest(command=["sh", "-c", line], retries=1)] * 12)
    assert "failed 4 tasks in a row" in farm.wait_for("broken", "benched").note
    for job in jobs:
        queue.wait_for(job, "done")
    assert lines(tmp_path / "ran").count("broken") == 4


def test_a_scene_needs_its_own_blender_and_its_textures(queue, farm, tmp_path):
    texture = make_picture(tmp_path / "show" / "wood.png")
    use = f"bpy.data.materials[0].use_nodes = True\nimage = bpy.data.images.load('{texture}')\n"
    use += "bpy.data.materials['Material'].node_tree.nodes.new('ShaderNodeTexImage').image = image"
    scene = make_scene(tmp_path / "show" / "a.blend", 1, use)
    stand_in(tmp_path / "bin", "blender", "echo Blender 2.93.1")
    farm.join("old", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert farm.wait_for("old").programs["blender"] == ["2.93.1"]
    job = queue.add(scene)
    assert activity(queue, job).startswith("No machine has Blender ")

    # To this one, the texture is only under another name, as if the show were on another drive.
    hidden = f"mount --bind {tmp_path}/show {tmp_path}/bin && mount -t tmpfs none {tmp_path}/show"
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{hidden} && exec "$@"', "sh"]
    farm.join("apart", f"--map={tmp_path}/show={tmp_path}/bin", before=apart)
    done = queue.wait_for(job, "done")
    assert not list(queue.home.glob("workers/*/contents/*"))  # the drive still served
    assert (attempts_of(done)[0].machine, done.warnings) == ("apart", [])
    assert done.outputs[0] == f"{tmp_path}/show/render/shot_0001.png"


def test_a_shorter_patience_does_not_lose_a_worker_that_was_idle(queue, farm, tmp_path):
    queue.set("lost_seconds", 3600)
    worker = farm.join("ws1")
    farm.wait_for("ws1")
    queue.set("lost_seconds", 3)
    job = queue.add_shell(f"echo once >> {tmp_path}/ran; sleep 6")
    assert [attempt.outcome for attempt in attempts_of(queue.wait_for(job, "done"))] == ["done"]
    assert lines(tmp_path / "ran") == ["once"]

    worker.kill()
    farm.wait_for("ws1", "away")
    queue.set("slots", 1)
    picky = queue.add_command("true", needs="ws1")
    assert activity(queue, picky) == "Waiting for ws1, which is away"


def test_lending_lasts_until_it_is_turned_off(queue, farm, tmp_path):
    lender = RealQueue(tmp_path / "lender", tmp_path)
    variables = os.environ | {"PRIOQ_HOME": str(lender.home)}
    try:
        lender.cli("list", env=variables)
        lender.client.send(
            protocol.Lend(LendingTerms(invitation=farm.invitation, name="front desk"))
        )
        done = queue.wait_for(queue.add_command("true"), "done")
        assert attempts_of(done)[0].machine == "front-desk"
        assert lender.client.send(protocol.GetLending()).news.startswith("Working for the farm")

        # As the system does when it shuts down.
        children = psutil.Process(lender.status().pid).children()
        next(each for each in children if "--role=worker" in each.cmdline()).terminate()
        farm.wait_for("front-desk", "away")
        assert lender.client.send(protocol.GetLending()).on
        farm.wait_for("front-desk")
        assert list(farm.machines()) == ["front-desk"]

        lender.client.send(protocol.Lend(None))
        farm.wait_for("front-desk", "away")
        assert not lender.client.send(protocol.GetLending()).on
    finally:
        lender.client.close()
        lender.kill_everything()


def test_branches_and_flowing_frames_ride_on_a_worker(queue, farm, tmp_path):
    farm.join("ws1", "--slots", 2)
    video, mark = make_video(tmp_path / "a.mov", 0.3), make_picture(tmp_path / "logo.png")
    flags = ("--preset", "web,master", "--set", f"web.watermark={mark}", "--deliver", "out")
    job = queue.wait_for(queue.add(video, *flags), "done")
    assert {attempt.machine for attempt in attempts_of(job)} == {"ws1"}
    assert sorted(os.listdir(tmp_path / "out")) == ["a_master.mov", "a_web.mp4"]

    queue.frame_recipe(chunk=2)
    queue.recipe("copy", 'cp "$1" "$2/g$3.txt"', "g{frame}.txt", ["{frame}"], extensions=[])
    stops = [RouteStop(recipe="anim"), RouteStop(recipe="copy")]
    scene = str(write(tmp_path / "s.anim"))
    (flowing,) = queue.client.add(JobRequest(file=scene, stops=stops, frames="1-3"))
    made = queue.wait_for(flowing, "done").stop_details[1].files
    assert [lines(tmp_path / path) for path in made] == [["text"]] * 3
