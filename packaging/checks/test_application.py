"""The built application, worked from outside, on Linux, Windows and macOS alike.

PRIOQ_PROGRAM names the `prioq` to check, in place of the one in dist/.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.support.real_queue import RealQueue, eventually, is_alive, lines

ROOT = Path(__file__).parents[2]
_BUILT = {"darwin": "PrioQ.app/Contents/MacOS/prioq", "win32": "prioq/prioq.exe"}
PROGRAM = Path(
    os.environ.get("PRIOQ_PROGRAM") or ROOT / "dist" / _BUILT.get(sys.platform, "prioq/prioq")
)
# Notes its pid in the file `begun`, and waits for the file `go`.
WAITER = (
    "import os, time; print(os.getpid(), file=open('begun', 'a'), flush=True)\n"
    "while not os.path.exists('go'): time.sleep(0.05)"
)


class Packaged(RealQueue):
    program = PROGRAM

    def cli(self, *arguments, **options):
        return super().cli(*arguments, program=[self.program], encoding="utf-8", **options)

    def job(self, job_id):
        return json.loads(self.cli("show", job_id, "--json").stdout)

    def add_waiter(self, *flags, code=WAITER):
        job = self.add(*flags, "--", sys.executable, "-c", code)
        return job, int(eventually(lambda: lines(self.folder / "begun"))[0])

    def processes(self):
        """Also finds them by their arguments, since some systems hide their environment."""
        found = set(super().processes())
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if any(str(self.home) in part for part in process.cmdline()):
                    found.add(process)
        return [process for process in found if is_alive(process.pid)]


@pytest.fixture
def queue(tmp_path, monkeypatch):
    (folder := tmp_path / "my shöts & co").mkdir()
    monkeypatch.setenv("PRIOQ_HOME", str(folder / "home"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    packaged = Packaged(folder / "home", folder)
    packaged.home.mkdir()
    (packaged.home / "settings.json").write_text('{"notify": false}')
    yield packaged
    (folder / "go").touch()
    packaged.kill_everything()
    log = packaged.home / "logs" / "service.log"
    assert "Traceback" not in (log.read_text(errors="replace") if log.exists() else "")


def make_frames(folder):
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=size=64x48", "-frames:v", "5"]
    subprocess.run([*command, "plate.%04d.png"], cwd=folder, check=True)
    return folder / "plate.0001.png"


def frames_in(movie):
    command = ["ffprobe", "-v", "error", "-count_frames", "-of", "json", "-show_streams", movie]
    return int(json.loads(subprocess.check_output(command))["streams"][0]["nb_read_frames"])


def test_it_holds_all_that_it_imports_late_and_their_licences(queue):
    said = dict(line.split(": ") for line in queue.cli("--self-check").stdout.splitlines())
    assert int(said["modules"]) >= len([*(ROOT / "prioq_gui").rglob("*.py")])
    assert said["farm"].startswith("Dask 20")
    assert said["phone"].startswith("aiohttp 3")
    around = PROGRAM.resolve().parents[sys.platform == "darwin"]
    text = max(around.glob("*/licences.txt")).read_text(encoding="utf-8")
    for name in ("Python 3", "Qt and PySide6", "OpenImageIO", "numpy", "cryptography", "tornado"):
        assert name.lower() in text.splitlines()[0].lower()
    assert {"aiohttp", "Jinja2", "segno"} <= set(text.splitlines()[0].split())
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text


def test_the_queue_starts_on_demand_and_encodes_a_sequence(queue):
    assert queue.pid() is None
    job = queue.add(make_frames(queue.folder))
    queue.cli("wait", job)
    (movie,) = queue.job(job)["outputs"]
    assert frames_in(movie) == 5
    assert Path(psutil.Process(queue.pid()).cmdline()[0]).samefile(PROGRAM)


def test_it_can_download_and_says_when_it_is_offline(queue):
    given = os.environ | {"PRIOQ_CONDA_MIRROR": "http://127.0.0.1:9"}
    assert "is online" in queue.cli("install", "ffmpeg", env=given, status=1).stderr


@pytest.mark.parametrize("theirs", [True, False])
def test_programs_get_the_users_own_environment(queue, theirs):
    names = ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH")
    given = {name: value for name, value in os.environ.items() if name not in names}
    given |= {name: str(queue.folder / name) for name in names if theirs}
    code = (
        "import ctypes, json, os, sys; seen = dict(os.environ)\n"
        "if os.name == 'nt': seen['dlls'] = ctypes.windll.kernel32.GetDllDirectoryW(0, None) > 1\n"
        "json.dump(seen, open(os.path.join(sys.argv[1], 'seen.txt'), 'w'))"
    )
    dump = [sys.executable, "-c", code]
    (queue.home / "recipes").mkdir()
    recipe = {"extensions": [".look"], "command": [*dump, "{output}"], "outputs": ["seen.txt"]}
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in recipe.items())
    (queue.home / "recipes" / "look.toml").write_text(text)
    (queue.folder / "a.look").write_text("text")
    subprocess.run([*dump, queue.folder], env=given, check=True)
    expected = comparable(queue.folder / "seen.txt")

    through_a_recipe = queue.add("a.look", "--output", "out", env=given)
    queue.cli("wait", through_a_recipe, queue.add("--", *dump, queue.home, env=given))
    assert comparable(queue.job(through_a_recipe)["outputs"][0]) == expected
    assert comparable(queue.home / "seen.txt") == expected


def comparable(path):
    """The environment saved in this file, less what PrioQ and any shell add."""
    seen = json.loads(Path(path).read_text())
    left_out = ("PRIOQ_", "PWD", "OLDPWD", "SHLVL", "__CF", "WINE")
    return {
        key: value for key, value in seen.items() if key != "_" and not key.startswith(left_out)
    }


def test_jobs_run_by_priority_and_tell_their_ends(queue):
    assert queue.pid() is None
    queue.cli("config", "set", "slots", 1)
    queue.cli("pause")
    for priority in (2, 9, 5):
        note = f"print({priority}, file=open('order', 'a'))"
        queue.add("--priority", priority, "--", sys.executable, "-c", note)
    failing = queue.add("--priority", 0, "--", sys.executable, "-c", "print('no luck'); exit(3)")
    reporting = queue.add("--", PROGRAM, "report", "--value", "größe")
    line = json.dumps({"command": 'echo one> "a b.txt" && echo two>> "a b.txt"'})
    queue.cli("add", "--from", "-", input=line)
    queue.cli("resume")
    queue.cli("wait", status=1)
    assert lines(queue.folder / "order") == ["9", "5", "2"]
    assert "exit status 3. It said: no luck" in queue.job(failing)["error"]
    assert queue.job(reporting)["value"] == "größe"
    assert lines(queue.folder / "a b.txt") == ["one", "two"]


def test_cancel_ends_the_whole_tree(queue):
    parent = f"import subprocess, sys; subprocess.call([sys.executable, '-c', {WAITER!r}])"
    job, grandchild = queue.add_waiter(code=parent)
    queue.cli("cancel", job)
    assert (is_alive(grandchild), queue.job(job)["state"]) == (False, "cancelled")


def test_a_killed_queue_comes_back_and_adopts_its_task(queue):
    job, task = queue.add_waiter()
    psutil.Process(killed := queue.pid()).kill()
    eventually(lambda: queue.pid() not in (None, killed))
    assert queue.job(job)["state"] == "running"
    (queue.folder / "go").touch()
    queue.cli("wait", job)
    assert lines(queue.folder / "begun") == [str(task)]


def test_after_a_power_cut_the_log_in_command_runs_the_task_again(queue):
    job, task = queue.add_waiter()
    queue.kill_everything()
    with contextlib.suppress(psutil.Error):
        psutil.Process(task).kill()
    queue.cli("service", "start")
    eventually(lambda: len(lines(queue.folder / "begun")) == 2)
    (queue.folder / "go").touch()
    queue.cli("wait", job)


def test_the_window_opens_whatever_qt_the_user_has_set_up(queue):
    plugins = queue.folder / "plugins" / "platforms"
    plugins.mkdir(parents=True)
    given = os.environ | {"QT_PLUGIN_PATH": str(plugins.parent), "QT_DEBUG_PLUGINS": "1"}
    given["QT_QPA_PLATFORM"] = "offscreen"
    said = queue.cli("--role=window", "--check", env=given)
    assert "on offscreen" in said.stdout
    assert "shöts" not in said.stderr
    with subprocess.Popen([PROGRAM], env=given | {"QT_DEBUG_PLUGINS": "0"}) as window:
        eventually(queue.pid)
        queue.cli(env=given)  # a second start returns only once the first has answered
        assert window.poll() is None
        window.kill()
    assert (queue.home / "logs" / "window.log").read_text() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="Windows keeps files that are in use")
def test_a_task_whose_files_are_replaced_under_it_runs_again_at_no_cost(queue, tmp_path):
    """As when a Mac app, or a portable folder, is deleted and a newer one put in its place."""
    folder = shutil.copytree(PROGRAM.parent, tmp_path / "prioq", symlinks=True)
    queue.program = folder / "prioq"
    frames, begun, go = make_frames(queue.folder), queue.folder / "begun", queue.folder / "go"
    (broken := queue.folder / "ffmpeg").write_text(
        f"#!/bin/sh\ncase $* in *-progress*) [ -e '{begun}' ] || {{ touch '{begun}'\n"
        f"until [ -e '{go}' ]; do sleep 0.05; done; exit 1; }} ;; esac\nexec ffmpeg \"$@\"\n"
    )
    broken.chmod(0o755)
    queue.cli("config", "set", "ffmpeg", broken)
    job = queue.add(frames, "--retries", 0)
    eventually(begun.exists)
    eventually(lambda: "awake" in (queue.home / "logs" / "service.log").read_text())
    folder.rename(tmp_path / "bin")
    shutil.copytree(PROGRAM.parent, folder, symlinks=True)
    shutil.rmtree(tmp_path / "bin")
    go.touch()
    queue.cli("wait", job)
    done = queue.job(job)
    assert [attempt["outcome"] for attempt in done["tasks"][0]["attempts"]] == [
        "interrupted",
        "done",
    ]
    assert frames_in(done["outputs"][0]) == 5


def test_the_queue_starts_and_stops_while_its_endpoint_is_being_read(queue):
    """Windows will not replace or delete a file that is open."""
    endpoint, done = queue.home / "endpoint.json", threading.Event()

    def read_now_and_then():
        while not done.wait(0.005):
            with contextlib.suppress(OSError), endpoint.open():
                time.sleep(0.015)

    threading.Thread(target=read_now_and_then, daemon=True).start()
    try:
        for _ in range(3):
            endpoint.write_text("left by a crash")
            queue.cli("service", "start")
            queue.cli("service", "stop")
            eventually(lambda: not queue.processes())
    finally:
        done.set()


def test_a_worker_joins_the_farm_and_runs_a_task(queue):
    queue.cli("config", "set", "slots", 0)
    invitation = queue.cli("farm", "start", "--listen", "127.0.0.1:0").stdout.strip()
    command = [PROGRAM, "worker", invitation, "--listen", "127.0.0.1", "--name", "spare"]
    with subprocess.Popen(command) as worker:
        try:
            job = queue.add("--", PROGRAM, "report", "--value", "lent")
            queue.cli("wait", job)
        finally:
            worker.terminate()
    done = queue.job(job)
    assert (done["tasks"][0]["attempts"][0]["machine"], done["value"]) == ("spare", "lent")
