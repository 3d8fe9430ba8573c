import csv
import io
import json
import os
import subprocess
from datetime import datetime

import pytest

from tests.support.media import frame_count, make_video
from tests.support.real_queue import PRIOQ, until_exists, write


def refusal(queue, *arguments, status=2):
    """What it said: a line or two on standard error, and nothing else."""
    result = queue.cli(*arguments, status=status)
    assert result.stdout == ""
    assert 1 <= len(result.stderr.splitlines()) <= 2
    return result.stderr


def test_priorities_are_conformed_or_refused(queue):
    for typed, priority in {"11": 10, "5.5": 5, "-1": 0, "7,5": 7, "1e99": 10}.items():
        job = queue.add("--hold", "--priority", typed, "--", "true")
        assert queue.show(job).priority == priority
    queue.cli("priority", job, "-1")
    assert queue.show(job).priority == 0
    for typed in ("Max", "nan", ""):
        assert "from 0 to 10" in refusal(queue, "add", "--priority", typed, "--", "true")
    assert "from 0 to 10" in refusal(queue, "priority", job, "Max")
    assert queue.status().jobs == 5


def test_bad_input_names_its_cause_and_adds_nothing(queue, tmp_path):
    queue.frame_recipe()
    write(tmp_path / "good.anim")
    write(tmp_path / "notes.xyz")
    (tmp_path / "empty").mkdir()
    for line, cause in {
        "add good.anim missing.blend": f"no file {tmp_path}/missing.blend",
        "add notes.xyz": "notes.xyz",
        "add empty": "no scene, video or image sequence",
        "add -- no-such-program": '"no-such-program" was not found',
        "add -- ./notes.xyz": "not a program that you may run",
        "add": "Name files",
        "add good.anim --frames 9-1": "run backwards",
        "add good.anim --route nope": "no route",
        "add --frames 1 -- true": "not for commands",
        "add --retries -1 -- true": "from 0 to 100",
        "add --timeout soon -- true": "not a length of time",
        "add --due 0001-01-01T00:00 -- true": "0001",
        "add --after 7 -- true": "no job 7",
        "add --colour red": "--colour",
        "show 99999999999999999999": "",
        "cancel 7": "no job 7",
        "list --where $prio>5": "Did you mean $priority",
        "config set slot 2": 'Did you mean "slots"',
        "config set slots many": "whole number",
        "config set blender /no/blender": "no /no/blender",
        "lsit": "prioq list",
        "report --value 1": "only inside a job",
    }.items():
        assert cause in refusal(queue, *line.split()), line
    assert queue.jobs() == []


def test_a_full_queue_is_a_refusal_and_not_bad_input(queue):
    queue.cli("config", "set", "max_jobs", "1")
    kept = queue.add("--hold", "--", "true")
    assert "queue is full" in refusal(queue, "add", "--", "true", status=1)
    assert queue.order() == [kept]


def test_a_missing_ffmpeg_is_named_with_its_remedy(queue, tmp_path):
    video = make_video(tmp_path / "clip.mov")
    bare = os.environ | {"PATH": str(tmp_path)}
    queue.set("ffmpeg", str(write(tmp_path / "old" / "ffmpeg")))
    said = queue.cli("add", video, status=None, env=bare)
    assert said.returncode != 0
    assert "ffmpeg" in said.stderr
    doctor = queue.cli("doctor", status=1, env=bare | {"DISPLAY": "", "QT_QPA_PLATFORM": ""})
    assert [line.split()[1] for line in doctor.stdout.splitlines() if "PROBLEM" in line][
        -1
    ] == "ffmpeg"


def test_doctor_is_content_with_a_whole_installation(queue):
    report = queue.cli("doctor", env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}).stdout.lower()
    assert all(name in report for name in ("window", "queue", "blender", "ffmpeg"))


@pytest.mark.parametrize("name", ["-a b'c\"%d#:.mov", "渲染 é\x1b[31m.mov"])
def test_any_file_name_works(queue, tmp_path, name):
    make_video(tmp_path / name, seconds=0.25, sound=False)
    job = queue.add(name)
    assert frame_count(queue.wait_for(job, "done").outputs[0]) == 6
    assert json.loads(queue.cli("show", job, "--json").stdout)["name"] == name
    assert "\x1b" not in queue.cli("list", "--all").stdout + queue.cli("show", job).stdout


def test_a_name_that_is_not_text_is_refused_in_words(queue, tmp_path):
    name = os.fsdecode(b"caf\xe9.mov")
    write(tmp_path / name)
    assert "Rename the file" in refusal(queue, "add", name)


@pytest.mark.smoke
def test_json_has_the_promised_fields(queue):
    job = queue.add("--name", "a", "--project", "p", "--", "true")
    assert queue.cli("wait", job).stdout == ""
    shown = json.loads(queue.cli("show", job, "--json").stdout)
    promised = {
        "id": job, "name": "a", "project": "p", "priority": 5, "state": "done", "progress": 1,
        "ready_time": None, "outputs": [], "value": None, "error": None, "warnings": [],
    }  # fmt: skip
    assert {name: shown[name] for name in promised} == promised
    assert [(stop["name"], stop["state"]) for stop in shown["stops"]] == [("Command", "done")]
    assert datetime.fromisoformat(shown["add_time"]).tzinfo
    assert json.loads(queue.cli("list", "--json").stdout) == []
    assert len(json.loads(queue.cli("list", "--all", "--json").stdout)) == 1


def test_wait_fails_unless_every_job_is_done(queue):
    good, bad = queue.add_command("true"), queue.add_command("false")
    assert "failed: false ended with exit status 1" in refusal(queue, "wait", good, bad, status=1)
    queue.cli("wait", good)


def test_status_never_starts_the_queue(queue):
    assert json.loads(queue.cli("service", "status", "--json").stdout) == {
        "running": False,
        "pid": None,
    }
    queue.cli("service", "stop")
    assert queue.processes() == []


def test_a_query_lists_and_removes(queue):
    ids = [queue.add_command("true", hold=True, priority=n, project=f"p{n % 2}") for n in range(4)]
    where = "$project == 'p1' and $priority > 1"
    assert [
        job["id"] for job in json.loads(queue.cli("list", "--json", "--where", where).stdout)
    ] == [ids[3]]
    for escape in ("$name.__class__", "__import__('os')", "[x for x in $name]"):
        refusal(queue, "remove", "--where", escape)
    assert queue.cli("remove", "--where", "9 ** 9 ** 9 ** 9 > 0").stdout == ""
    assert queue.cli("remove", "--where", where).stdout == f"{ids[3]}\n"
    assert queue.order() == ids[2::-1]


def test_following_a_log_ends_with_its_job(queue, tmp_path):
    job = queue.add_shell(f"printf 'one \\377\\n'; {until_exists(tmp_path / 'go')}; echo two")
    with subprocess.Popen([*PRIOQ, "log", str(job), "-f"], stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline().startswith(b"one ")
        (tmp_path / "go").touch()
        assert follower.communicate()[0] == b"two\n"


def test_a_shot_list_is_added_whole_or_not_at_all(queue, tmp_path):
    queue.frame_recipe()
    write(tmp_path / "show" / "scenes" / "a.anim")
    rows = "File;Command;Frames;Priority\nscenes/a.anim;;1-2;9\n;touch here;;\n"
    shots = write(tmp_path / "show" / "shots.csv", f"{rows}\nscenes/b.anim\n")
    assert "shots.csv, line 5: There is no file" in refusal(queue, "add", "--from", shots)
    assert queue.jobs() == []
    shots.write_text(rows)
    assert queue.cli("add", "--from", shots, "--priority", "2").stdout == "1\n2\n"
    assert queue.add("--from", "-", input='{"command": ["touch", "there"]}') == 3
    queue.cli("wait")
    assert [queue.show(job).priority for job in (1, 2, 3)] == [9, 2, 5]
    made = ("show/scenes/render/f2.txt", "show/here", "there")
    assert all((tmp_path / name).exists() for name in made)


def test_the_history_exports_with_users_text_as_text(queue):
    names = ["=1+1", " @SUM(A1)", 'a,"b";=c\nd', "渲染"]
    for name in names:
        queue.wait_for(queue.add_command("true", name=name), "done")
    queue.add_command("true", hold=True)
    exported = subprocess.run([*PRIOQ, "export"], capture_output=True).stdout
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"), newline="")))
    assert [row["name"] for row in rows] == ["'=1+1", "' @SUM(A1)", *names[2:]]
    assert {row["state"] for row in rows} == {"done"}
