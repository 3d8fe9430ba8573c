"""The picture, frames, route map and log of one job."""

import os
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import RouteStop
from prioq_gui.api.views import StopDetail
from prioq_gui.models.route_captions import bus_caption
from prioq_gui.ui.jobs.frame_strip import FrameStrip
from tests.support.media import make_scene, make_sequence, read_pixels
from tests.support.real_queue import until_exists
from tests.ui.artist import LEFT, NO_KEYS


@pytest.fixture
def opened(monkeypatch):
    """What the window asked the desktop to open."""
    paths = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: paths.append(url.toLocalFile()) or True
    )
    return paths


def test_scrub_render_again_and_open_in_another_player(queue, artist, scene, opened):
    (queue.folder / "shot.blend").write_bytes(scene)
    queue.add("shot.blend", "--route", "review")
    job = artist.looks_at(1, lambda job: job.state == "done")
    strip, picture = artist.detail.strip, artist.detail.picture
    seen = []
    for cell in (0, 2):
        QTest.mouseClick(strip, LEFT, NO_KEYS, strip.cell_rect(cell).center().toPoint())
        artist.until(lambda cell=cell: picture.caption == f"frame {cell + 1}")
        seen.append(picture.image)
    assert seen[0] != seen[1]

    frames = job.stop_details[0].files
    before = [os.stat(path).st_mtime_ns for path in frames]
    artist.press("Shift+Left")
    assert artist.detail.again.label.text() == "Frames 2-3"
    artist.click("Render again")
    artist.looks_at(1, lambda now: now.state == "done" and now.end_time != job.end_time)
    changed = [os.stat(path).st_mtime_ns != old for path, old in zip(frames, before, strict=True)]
    assert changed == [False, True, True]

    artist.window.job_actions.other_player.trigger()
    artist.until(lambda: opened)
    assert opened[0].endswith(".mp4")
    Path(opened[0]).unlink()
    artist.window.job_actions.other_player.trigger()
    artist.until(lambda: "is not there" in artist.toast)


def test_render_again_says_which_save_it_uses_and_offers_the_latest(queue, artist):
    def save(colour):
        world = "scene.world.node_tree.nodes['Background'].inputs[0].default_value"
        make_scene(queue.folder / "shot.blend", 2, f"{world} = {colour}")

    def choose_frame(cell):
        artist.looks_at(1, lambda job: job.newer_save and job.state in ("failed", "done"))
        strip = artist.detail.strip
        QTest.mouseClick(strip, LEFT, NO_KEYS, strip.cell_rect(cell).center().toPoint())
        buttons = artist.detail.again.findChildren(QPushButton)
        return [e.text() for e in buttons if e.isVisible() and "Render again" in e.text()]

    def colours():
        corners = (read_pixels(path)[0, 0, :3] for path in queue.show(1).stop_details[0].files)
        return "".join("RGB"[corner.argmax()] for corner in corners)

    save((1, 0, 0, 1))
    gate = queue.folder / "go"
    check = RouteStop(recipe="command", settings={"command": ["sh", "-c", f"test -e {gate}"]})
    stops = [RouteStop(recipe="blender"), check]
    queue.client.add(JobRequest(file=str(queue.folder / "shot.blend"), stops=stops))
    queue.wait_for(1, "failed")
    queue.cli("pause", 1)
    save((0, 1, 0, 1))
    assert choose_frame(1) == ["Render again from the latest save", "Render again as it was queued"]
    artist.click("Render again from the latest save")
    artist.looks_at(1, lambda job: job.state == "held" and not job.newer_save)
    gate.touch()
    queue.cli("resume", 1)
    queue.wait_for(1, "done")
    assert colours() == "RG"
    save((0, 0, 1, 1))
    artist.session.selected_job.refresh()
    assert choose_frame(0) == ["Render again from the latest save"]


def test_the_map_marks_the_failed_stop_and_shows_each_stops_files(queue, artist):
    frames = make_sequence(queue.folder / "plates")
    check = RouteStop(
        recipe="command", name="Check", settings={"command": ["sh", "-c", "echo no good; exit 3"]}
    )
    stops = [RouteStop(recipe="encode"), check, RouteStop(recipe="deliver")]
    queue.client.add(JobRequest(file=str(frames[0]), stops=stops))
    job = artist.looks_at(1, lambda job: job.state == "failed")
    route, tabs = artist.detail.map, artist.detail.tabs
    assert route.accessibleDescription() == "Encode: 1 made; Check: failed; Deliver: to come"
    assert bus_caption(job) == "Stopped at Check"
    artist.click("Log")
    artist.until(lambda: "no good" in artist.sheet.view.toPlainText())
    artist.press("Escape")
    QTest.mouseClick(route, LEFT, NO_KEYS, route.stop_point(0).toPoint())
    assert [task.name for task in tabs.tasks.rows.items] == ["Encode"]
    assert [os.path.basename(path) for path in tabs.files.rows.items] == ["shot.mp4"]


def test_a_log_follows_its_command_and_a_huge_one_shows_its_end(queue, artist):
    go = queue.folder / "go"
    flood = r"head -c 3000000 /dev/zero | tr '\0' x; printf '\n\033[31m<b>last\377'"
    queue.add_shell(f"echo first; {until_exists(go)}; {flood}")
    artist.looks_at(1)
    log = artist.detail.tabs.log
    artist.until(lambda: log.toPlainText() == "first\n")
    go.touch()
    artist.until(lambda: log.toPlainText().endswith("\n<b>last\ufffd"))
    assert "Earlier lines are left out" in log.toPlainText()


def test_one_failed_frame_shows_among_a_hundred_thousand(qtbot, theme):
    strip = FrameStrip()
    qtbot.addWidget(strip)
    strip.resize(400, 40)
    strip.show()
    strip.show_stop(
        StopDetail(
            **dict.fromkeys(("recipe", "output", "folder", "frames_running"), ""),
            waiting=0,
            made=0,
            files=[],
            frames_failed="777",
            frames="1-100000",
            frames_done="1-776,778-100000",
        )
    )
    image = strip.grab().toImage()
    colors = (image.pixelColor(QPoint(x, 4)) for x in range(image.width()))
    assert any(color.red() > color.green() + 30 for color in colors)
