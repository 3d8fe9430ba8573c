"""The Linux downloads on a newcomer's computer. `clean_debian.sh` prepares and runs this.

The X server, the mouse and the file manager stay outside the root, so that their libraries cannot
hide one that the package forgot to ask for.
"""

import json
import os
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support.media import frame_count, make_scene, make_video, read_pixels
from tests.support.real_queue import eventually, is_alive, write
from tests.ui import file_manager
from tests.ui.test_real_window import press_enter_until, windows_named, xdotool

FRAMES = 24
HOME = Path("/home/artist")
PACKAGES = Path(os.environ["PRIOQ_PACKAGES"])
USER = 1000


class Computer:
    def __init__(self, root):
        self.root = root
        self.home = self.outside(HOME)

    def outside(self, path):
        return self.root / Path(path).relative_to("/")

    def as_root(self, *command):
        given = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
        return run(shutil.which("chroot"), self.root, *command, env=given)

    def apt(self, *arguments):
        options = ("--yes", "--no-install-recommends", "-o", "Dpkg::Options::=--force-unsafe-io")
        self.as_root("apt-get", *options, *arguments)

    def install(self, age):
        (deb,) = (PACKAGES / age).glob("*.deb")
        shutil.copy(deb, self.root / "tmp")
        self.apt("install", f"/tmp/{deb.name}")

    def as_artist(self, *command):
        session = [f"HOME={HOME}", "PATH=/usr/bin", "LANG=C.UTF-8"]
        session.append(f"DISPLAY={os.environ['DISPLAY']}")
        enter = ["chroot", f"--userspec={USER}:{USER}", self.root, "env", "-i", "-C", HOME]
        return [*enter, *session, *command]

    def ask(self, *arguments, program="prioq"):
        return json.loads(run(*self.as_artist(program, *arguments, "--json")))

    def open_window(self, program="prioq"):
        window = subprocess.Popen(self.as_artist(program))
        eventually(lambda: window.poll() is not None or windows_named("PrioQ"))
        assert window.poll() is None
        assert psutil.Process(window.pid).uids().real == USER
        return window

    def drop(self, name):
        """Drop a file with the mouse, press Enter on the sheet, and return the job's id."""
        before = len(self.ask("list", "--all"))
        command = [sys.executable, file_manager.__file__, HOME / name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as manager:
            try:
                eventually(lambda: windows_named("Files"))
                eventually(lambda: drag_from(manager))
                press_enter_until(lambda: len(self.ask("list", "--all")) > before)
            finally:
                manager.kill()
        return before + 1

    def finished(self, job, program="prioq"):
        run(*self.as_artist(program, "wait", job))
        return self.ask("show", job, program=program)

    def pythons(self):
        return [*self.root.glob("usr/bin/python*"), *self.root.glob("usr/local/bin/python*")]


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def drag_from(manager):
    way = ("1520 60 mousedown 1", "1500 70", "1480 80", "900 400", "700 420", "600 430")
    xdotool(" sleep 0.2 ".join([*(f"mousemove {step}" for step in way), "mouseup 1"]))
    return select.select([manager.stdout], [], [], 5)[0] and "Copy" in manager.stdout.readline()


def running(name):
    found = psutil.process_iter(["name"])
    return [each for each in found if each.info["name"] == name and is_alive(each.pid)]


def passed(step):
    print(time.strftime("%X"), step, flush=True)


@pytest.fixture
def computer():
    clean, root = Path(os.environ["PRIOQ_CLEAN_ROOT"]), PACKAGES / "root"
    root.mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "-o", "mode=755", "clean", root)
    run("cp", "-a", f"{clean}/.", root)
    run("mount", "-t", "proc", "proc", root / "proc")
    run("mount", "--rbind", "/dev", root / "dev")
    run("mount", "--bind", clean.parent / "debs", root / "var/cache/apt/archives")
    shutil.copy("/etc/resolv.conf", root / "etc")
    made = Computer(root)
    made.as_root("useradd", "--create-home", "--uid", USER, "artist")
    made.apt("update")
    make_video(made.home / "my clip.mov")
    make_scene(made.home / "my shot.blend", FRAMES, "scene.cycles.samples = 512")
    # As the window remembers it from an earlier day: scenes ride the Review route.
    write(made.home / ".config/PrioQ/window.ini", '[habits]\nblender="{\\"route\\":\\"review\\"}"')
    made.as_root("chown", "-R", "artist:", HOME)
    return made


def test_from_the_download_to_a_movie_an_upgrade_and_a_removal(computer):
    window = open_after_installing(computer)
    encode_a_dropped_video(computer)
    upgrade_in_the_middle_of_a_render(computer, window)
    remove_and_go_on_with_the_portable_archive(computer)
    for name in ("service.log", "window.log"):
        assert "Traceback" not in (computer.home / ".local/state/PrioQ/log" / name).read_text()


def open_after_installing(computer):
    computer.install("old")
    assert (computer.pythons(), [*computer.root.glob("usr/lib/**/python3*/os.py")]) == ([], [])
    run(*computer.as_artist("prioq", "--self-check"))
    window = computer.open_window()
    passed("The package is installed with no Python, and its window is open.")
    return window


def encode_a_dropped_video(computer):
    (movie,) = computer.finished(computer.drop("my clip.mov"))["outputs"]
    assert frame_count(computer.outside(movie)) == 24
    passed(f"A dropped video became {movie}.")


def upgrade_in_the_middle_of_a_render(computer, old_window):
    computer.apt("install", "blender")
    for program in computer.pythons():  # Debian's Blender brings them, and does not use them
        program.unlink()
    job = computer.drop("my shot.blend")
    eventually(lambda: len([*computer.home.glob("render/*.png")]) >= 2)
    (blender,) = running("blender")
    blender.suspend()  # so that the render cannot end first, however quick the computer is
    early = {path: path.stat().st_mtime_ns for path in computer.home.glob("render/*.png")}
    assert len(early) < FRAMES
    waiting = int(run(*computer.as_artist("prioq", "add", "--after", job, "--", "touch", "after")))
    old_queue = computer.ask("service", "status")

    computer.install("new")
    new_window = computer.open_window()
    assert old_window.wait(120) == 0
    eventually(lambda: computer.ask("service", "status").get("version") == "999")
    assert old_queue["version"] != "999"
    eventually(lambda: not is_alive(old_queue["pid"]))
    assert (computer.ask("show", job)["state"], is_alive(blender.pid)) == ("running", True)
    passed(f"Upgraded with {len(early)} of {FRAMES} frames done. The new queue has taken over.")

    blender.resume()
    done = computer.finished(job)
    outcomes = [[attempt["outcome"] for attempt in task["attempts"]] for task in done["tasks"]]
    assert outcomes == [["done"]] * len(outcomes)
    assert {path: path.stat().st_mtime_ns for path in early} == early
    frames = sorted(computer.home.glob("render/*.png"))
    assert [read_pixels(path).shape[:2] for path in frames] == [(48, 64)] * FRAMES
    (movie,) = (path for path in done["outputs"] if path.endswith(".mp4"))
    assert frame_count(computer.outside(movie)) == FRAMES
    computer.finished(waiting)
    assert ((computer.home / "after").exists(), new_window.poll()) == (True, None)
    passed(f"The same Blender finished the render, it became {movie}, and the waiting job ran.")


def remove_and_go_on_with_the_portable_archive(computer):
    jobs = computer.ask("list", "--all")
    computer.apt("purge", "prioq", "libxcb-cursor0", "libxcb-icccm4", "libxcb-keysyms1")
    eventually(lambda: not running("prioq"))
    assert [*computer.root.glob("usr/**/*prioq*")] == []
    passed("The package is removed, and nothing of it is left or running.")

    (archive,) = (PACKAGES / "old").glob("*.tar.xz")
    run("tar", "--extract", "--file", archive, "--directory", computer.home)
    portable = HOME / "prioq/prioq"
    computer.open_window(portable)
    assert computer.ask("list", "--all", program=portable) == jobs
    run(*computer.as_artist(HOME / "prioq/add-to-menu.sh"))
    run("desktop-file-validate", computer.home / ".local/share/applications/prioq.desktop")
    passed(f"The portable archive opens, and finds all {len(jobs)} jobs.")
