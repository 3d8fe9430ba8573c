"""The window as its own process on a real X server, worked from outside."""

import os
import select
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from prioq_gui.api import protocol
from tests.support.media import (
    frame_count,
    make_scene,
    make_sequence,
    make_video,
    movie_frames,
    on_each_frame,
    read_pixels,
)
from tests.support.real_queue import PRIOQ, eventually, lines


def xdotool(line):
    return subprocess.run(["xdotool", *line.split()], capture_output=True, text=True).stdout.split()


def windows_named(name):
    return xdotool(f"search --onlyvisible --name ^{name}$")


@pytest.fixture
def start(queue, screen):
    started = []

    def start_one(title, *command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([*map(str, command)], **options))
        eventually(lambda: windows_named(title))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.communicate()
    log = queue.home / "logs" / "window.log"
    assert not log.exists() or log.read_text() == ""


def press_enter_until(condition):
    def pressed():
        xdotool(f"windowfocus {windows_named('PrioQ')[0]} key Return sleep 0.2")
        return condition()

    eventually(pressed)


def test_a_real_drag_renders_a_scene_a_video_and_a_sequence(queue, start, scene):
    blend = queue.folder / "my shots" / "shot #1.blend"
    blend.parent.mkdir()
    blend.write_bytes(scene)
    video = make_video(queue.folder / "100% Übung.mov")
    frames = make_sequence(queue.folder / "plates", range(1001, 1006), "grey.{}.exr")
    queue.add_command("true", hold=True)  # so that Enter cannot press "Choose files"
    window = start("PrioQ", *PRIOQ)
    manager = start(
        "Files", sys.executable, Path(__file__).with_name("file_manager.py"), blend, video, *frames
    )

    def dragged():
        way = ("1520 60 mousedown 1", "1500 70", "1480 80", "900 400", "700 420", "600 430")
        xdotool(" sleep 0.2 ".join([*(f"mousemove {step}" for step in way), "mouseup 1"]))
        return select.select([manager.stdout], [], [], 5)[0] and "Copy" in manager.stdout.readline()

    eventually(dragged)
    press_enter_until(lambda: len(queue.client.send(protocol.ListJobs(finished=True))) == 4)
    rendered, transcoded, encoded = (queue.wait_for(each, "done").outputs for each in (2, 3, 4))
    assert [read_pixels(path).shape[:2] for path in rendered] == [(48, 64)] * 3
    assert (read_pixels(rendered[0]) != read_pixels(rendered[2])).any()
    assert frame_count(transcoded[0]) == 24
    movie = movie_frames(encoded[0])
    assert len(movie) == 5
    assert abs(movie[..., :3] - 118).max() <= 3
    window.terminate()
    assert (window.communicate()[1], window.returncode) == ("", 0)


def test_killing_the_window_does_not_disturb_the_render(queue, start):
    begun, go = queue.folder / "begun", queue.folder / "go"
    gate = f"while frame == 2 and not os.path.exists({str(go)!r}): time.sleep(0.05)"
    note = f"print(frame, file=open({str(begun)!r}, 'a'), flush=True)"
    blend = make_scene(queue.folder / "shot.blend", changes=on_each_frame(f"{note}\n    {gate}"))
    window = start("PrioQ", *PRIOQ)
    pid = eventually(queue.pid)  # the window started the queue
    queue.add(blend, "--set", "scripts=yes")
    eventually(lambda: "2" in lines(begun))
    window.kill()
    window.wait()
    go.touch()
    job = queue.wait_for(1, "done")
    assert (lines(begun), len(job.outputs), queue.pid()) == (["1", "2", "3"], 3, pid)
    start("PrioQ", *PRIOQ)  # and what the dead window left behind does not keep a new one out


@pytest.mark.smoke
def test_a_second_start_hands_its_files_to_the_first_window(queue, start):
    queue.add_command("true", hold=True)
    start("PrioQ", *PRIOQ)
    make_video(queue.folder / "clip.mov")
    queue.cli("clip.mov")
    assert len(windows_named("PrioQ")) == 1
    press_enter_until(lambda: len(queue.client.send(protocol.ListJobs(finished=True))) == 2)
    assert queue.show(2).name == "clip.mov"


def test_check_names_qt_and_the_platform(queue, screen):
    line = queue.cli("--role=window", "--check").stdout
    assert line.startswith("Qt 6.")
    assert line.endswith(" on xcb\n")


@pytest.mark.parametrize("variables", [{}, {"QT_QPA_PLATFORM": "xcb"}])
def test_with_no_screen_it_says_so_in_one_line(queue, variables):
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    bare = {name: value for name, value in os.environ.items() if name not in names}
    said = queue.cli(status=1, env=bare | variables).stderr
    assert said.startswith("PrioQ cannot open its window")
    assert said.count("\n") == 1


def drag_the_last_row_to_the_top(queue, window):
    before, way = queue.order(), ("340 mousedown 1", "300", "200", "126", "126 mouseup 1")
    steps = " sleep 0.2 ".join(f"mousemove --window {window} 300 {step}" for step in way)
    xdotool(f"windowraise {window} sleep 1 {steps} sleep 0.5")
    return queue.order() != before


def test_two_windows_one_over_tls_follow_each_others_drags(queue, start, monkeypatch):
    """Each drag is by the row's place on the screen, so it only works if the last was shown."""
    started = queue.folder / "started"
    queue.set("slots", 0)
    for _ in range(4):
        queue.add_shell(f"echo $PRIOQ_JOB >> {started}")
    invite = ("share", "--listen", "127.0.0.1:0", "--role", "supervisor", "--name", "Layout")
    invitation = queue.cli(*invite).stdout
    start("PrioQ", *PRIOQ)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("PRIOQ_HOME", str(queue.folder / "laptop"))
        queue.cli("connect", invitation)
        start("PrioQ.+", *PRIOQ)
    host, guest = windows_named("PrioQ")[0], windows_named("PrioQ.+")[0]
    for window, order in ((guest, [4, 1, 2, 3]), (host, [3, 4, 1, 2]), (guest, [2, 3, 4, 1])):
        eventually(partial(drag_the_last_row_to_the_top, queue, window))
        assert queue.order() == order
    assert [queue.show(job).changed_by == "Layout" for job in (2, 3, 4)] == [True, False, True]
    queue.set("slots", 1)
    eventually(lambda: not queue.order())
    assert lines(started) == ["2", "3", "4", "1"]
