"""Routes that branch and flow, on a real queue."""

from pathlib import Path

import pytest
import tomli_w

from tests.support.media import make_sequence, make_video, read_pixels
from tests.support.real_queue import eventually, lines, until_exists, write


def route(queue, *stops):
    write(queue.home / "routes" / "own.toml", tomli_w.dumps({"stops": stops}))


def frame_stop(queue, name, before=":", **more):
    """It adds its name to each frame."""
    script = f'{before}; (cat "$1"; echo {name}) > "$2/{name}$3.txt"'
    queue.recipe(name, script, f"{name}{{frame}}.txt", ["{frame}"], **({"extensions": []} | more))
    return {"recipe": name}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_failed_branch_holds_up_no_other_and_a_retry_completes_the_delivery(queue, tmp_path):
    gate, log = tmp_path / "mended", tmp_path / "log"
    queue.recipe("bad", f'[ -e {gate} ] || exit 3; cp "$1" "$2/b.txt"', "b.txt")
    queue.recipe("good", f'echo run >> {log}; cp "$1" "$2/g.txt"', "g.txt", extensions=[])
    route(
        queue,
        {"recipe": "bad", "retries": 0},
        {"recipe": "good", "after": "Source"},
        {"recipe": "deliver", "settings": {"folder": "client", "manifest": True}},
        {"recipe": "command", "settings": {"command": ["touch", str(tmp_path / "told")]}},
    )
    job = queue.wait_for(queue.add(write(tmp_path / "a.bad"), "--route", "own"), "failed")
    assert [stop.state for stop in job.stops] == ["failed", "done", "queued", "queued"]
    assert job.error.startswith("bad failed. ")
    assert (names_in(tmp_path / "client"), (tmp_path / "told").exists()) == (["g.txt"], False)
    queue.kill_everything()
    gate.touch()
    queue.cli("retry", job.id)
    assert queue.wait_for(job.id, "done").warnings == []
    assert names_in(tmp_path / "client") == ["a_manifest.csv", "b.txt", "g.txt"]
    assert (lines(log), (tmp_path / "told").exists()) == (["run"], True)


def test_an_edit_or_a_loss_remakes_only_its_own_branch(queue, tmp_path):
    video = make_video(tmp_path / "a.mov", 0.3)
    job = queue.wait_for(queue.add(video, "--preset", "web,master", "--deliver", "out"), "done")

    def stops_run_by(*command):
        before = len(queue.show(job.id).tasks)
        queue.cli(*command)
        return [task.stop for task in queue.wait_for(job.id, "done").tasks[before:]]

    assert stops_run_by("edit", job.id, "--set", "web.max_height=32") == [0, 2]
    (tmp_path / "a_master.mov").unlink()
    assert stops_run_by("retry", job.id) == [1, 2]
    master = (tmp_path / "a_master.mov").stat()
    stops_run_by("edit", job.id, "--preset", "master,chat")
    assert (tmp_path / "a_master.mov").stat().st_mtime_ns == master.st_mtime_ns
    assert names_in(tmp_path / "out") == ["a_chat.mp4", "a_master.mov", "a_web.mp4", "a_web_v2.mp4"]


def test_presets_pass_a_command_together_and_do_not_rearrange_a_branching_route(
    run, refusal, queue, tmp_path
):
    video, check = make_video(tmp_path / "a.mov", 0.3), {"command": ["ls"]}
    route(queue, {"recipe": "encode"}, {"recipe": "command", "settings": check})
    run(video, "--route", "own", "--preset", "web,master", "--deliver", "out")
    assert names_in(tmp_path / "out") == ["a_master.mov", "a_web.mp4"]
    route(queue, {"recipe": "encode"}, {"recipe": "encode", "after": "source"})
    assert "cannot take presets too" in refusal(video, "--route", "own", "--preset", "web")


def test_a_route_of_the_first_release_still_hands_each_stop_the_last_ones_files(
    run, queue, tmp_path
):
    queue.recipe("sharpen", 'cp "$1" "$2/$3.mp4"', "{quality}.mp4", ["{quality}"], extensions=[])
    with (queue.home / "recipes" / "sharpen.toml").open("a") as file:
        file.write('[settings.quality]\ndefault = "draft"\n')
    route(queue, {"recipe": "encode"}, {"recipe": "sharpen"}, {"recipe": "deliver"})
    run(
        make_video(tmp_path / "a.mov", 0.3),
        "--route",
        "own",
        "--set",
        "quality=best",
        "--deliver",
        "out",
    )
    assert names_in(tmp_path / "out") == ["best.mp4"]


def test_frames_reach_the_last_stop_while_the_first_still_runs(queue, tmp_path):
    gate, scene = tmp_path / "gate", write(tmp_path / "s.a", "old\n")
    first = frame_stop(
        queue, "a", f"[ $3 -le 4 ] || {{ {until_exists(gate)}; }}", extensions=[".a"], lane="a"
    )
    route(queue, first, frame_stop(queue, "b"), frame_stop(queue, "c", chunk=2))
    job_id = queue.add(scene, "--route", "own", "--frames", "1-7")
    eventually(lambda: queue.show(job_id).stop_details[2].frames_done == "1-4")
    assert queue.show(job_id).stops[0].state == "running"
    queue.kill_everything()
    gate.touch()
    queue.wait_for(job_id, "done")
    write(scene, "new\n")
    queue.cli("retry", job_id, "--frames", "3")
    made = queue.wait_for(job_id, "done").stop_details[2].files
    wanted = [["new" if frame == 3 else "old", "a", "b", "c"] for frame in range(1, 8)]
    assert [lines(Path(path)) for path in made] == wanted


def test_pictures_are_converted_as_they_are_rendered(queue, tmp_path):
    gate, (picture,) = (
        tmp_path / "gate",
        make_sequence(tmp_path / "in", [1], "p.png", colour=(1, 0, 0)),
    )
    script = f'[ $3 -le 1 ] || {{ {until_exists(gate)}; }}; cp {picture} "$2/f$3.png"'
    queue.recipe("a", script, "f{frame}.png", ["{frame}"], lane="a")
    route(queue, {"recipe": "a"}, {"recipe": "images"}, {"recipe": "encode"})
    job_id = queue.add(write(tmp_path / "s.a"), "--route", "own", "--frames", "1-3")
    eventually(lambda: queue.show(job_id).stop_details[1].frames_done == "1")
    gate.touch()
    converted = queue.wait_for(job_id, "done").stop_details[1].files
    assert [read_pixels(path)[0, 0, 0] for path in converted] == pytest.approx([1] * 3, abs=0.02)


def test_one_run_in_order_starts_again_from_its_first_frame_after_a_crash(queue, tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "log"
    script = f"echo $3-$4 >> {log}; {until_exists(gate)}; "
    script += 'for f in $(seq $3 $4); do echo $f > "$2/f$f.txt"; done'
    queue.recipe("sim", script, "f{frame}.txt", ["{first}", "{last}"], in_order=True)
    job_id = queue.add(write(tmp_path / "s.sim"), "--frames", "1-30")
    eventually(lambda: lines(log))
    queue.kill_everything()
    gate.touch()
    queue.wait_for(job_id, "done")
    queue.cli("retry", job_id, "--frames", "20")
    queue.wait_for(job_id, "done")
    assert lines(log) == ["1-30"] * 3


def test_a_row_waits_for_another_by_name_even_one_below_it(queue, tmp_path):
    rows = [
        "name;command;after;field Client;priority",
        "comp;echo comp >> log;Light, sim;;9",
        "light;echo light >> log;sim;ACME",
        "sim;sleep 0.3 && echo sim >> log",
    ]
    ids = queue.cli("add", "--from", write(tmp_path / "a.csv", "\n".join(rows))).stdout.split()
    jobs = [queue.wait_for(int(each), "done") for each in ids]
    assert lines(tmp_path / "log") == ["sim", "light", "comp"]
    assert [(job.after, job.fields) for job in jobs] == [
        ([], {}),
        ([1], {"Client": "ACME"}),
        ([1, 2], {}),
    ]
    for last, cause in [
        ("sim;true;comp", "wait for each other"),
        ("sim;true;lihgt", 'Did you mean "light"?'),
        ("light;true", 'a.csv, line 2: it waits for "Light", but several rows have that name'),
    ]:
        write(tmp_path / "a.csv", "\n".join([*rows[:3], last]))
        assert cause in queue.cli("add", "--from", "a.csv", status=2).stderr
