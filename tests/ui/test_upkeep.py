"""The connection, notices, lanes, watch folders, settings and the history."""

import csv
import os
import signal

from prioq_gui.api import protocol
from tests.support.media import make_video
from tests.support.real_queue import until_exists


def test_the_connection_heals_after_a_kill_and_resends_what_was_asked(queue, artist):
    queue.add_command("true", hold=True)
    artist.sees(1)
    pid, said = queue.status().pid, []
    artist.session.connection.state_changed.connect(
        lambda: said.append(artist.window.notices.down.label.text())
    )
    os.kill(pid, signal.SIGSTOP)
    artist.session.actions.set_priority([artist.session.queue_copy.jobs[1]], 9)
    artist.settle()
    os.kill(pid, signal.SIGKILL)
    artist.until(lambda: artist.session.queue_copy.jobs[1].priority == 9)
    assert "being started again" in said[0]
    assert artist.session.queue_copy.status.pid != pid
    assert not artist.window.notices.isVisible()


def test_a_queue_stopped_on_purpose_stays_stopped_until_asked(queue, artist, monkeypatch):
    from prioq_gui.client import streaming

    tries, connect = [], streaming.open_connection
    monkeypatch.setattr(
        streaming,
        "open_connection",
        lambda home, start: tries.append(start) or connect(home, start),
    )
    queue.stop()
    artist.until(lambda: len(tries) >= 2)
    assert (any(tries), queue.pid()) == (False, None)
    assert artist.window.status.label.text() == "The queue is stopped"
    artist.click("Pause queue")
    artist.until(lambda: "The queue is stopped" in artist.toast)
    artist.click("Start it")
    artist.until(lambda: artist.session.connection.state == "up")


def test_a_damaged_job_file_is_shown_until_dismissed(queue, open_window):
    queue.add_command("true", hold=True)
    queue.stop()
    next(queue.home.rglob("*.qi")).with_name("77.qi").write_bytes(b"rubbish")
    artist = open_window()
    assert "77.qi" in artist.window.notices.banners[0].label.text()
    artist.click("Dismiss")
    artist.until(lambda: not artist.window.notices.isVisible())


def test_lanes_are_added_changed_and_removed(queue, artist):
    def lanes():
        return {lane.name: (lane.limit, lane.gap) for lane in queue.status().lanes}

    artist.window.menus.lanes.trigger()
    artist.click("+ Add a lane")
    sheet = artist.sheet
    artist.press("Return")
    artist.until(lambda: "name of its own" in sheet.problem.label.text())
    blender, new = sheet.lanes
    blender.limit.setValue(2)
    artist.type(new.name, "upload")
    new.gap.setValue(0.5)
    new.limit.setValue(0)
    artist.submit()
    assert lanes() == {"blender": (2, 0), "upload": (0, 0.5)}
    artist.until(lambda: len(artist.session.queue_copy.status.lanes) == 2)
    artist.window.menus.lanes.trigger()
    blender, shut = artist.sheet.lanes
    blender.limit.stepBy(-3)
    assert (blender.limit.text(), shut.limit.text()) == ("No limit", "0")
    shut.remove.click()
    artist.submit()
    assert lanes() == {"blender": (None, 0)}


def test_a_recipes_lane_comes_back_when_it_cannot_be_removed(queue, artist, tmp_path):
    (queue.home / "recipes").mkdir(exist_ok=True)
    recipe = """
        extensions = [".txt"]
        command = ["cp", "{file}", "{output}/{name}.out"]
        outputs = ["{name}.out"]
        lane = "studio"
    """
    (queue.home / "recipes/mine.toml").write_text(recipe)
    (tmp_path / "a.txt").write_text("a")
    queue.add(tmp_path / "a.txt", "--hold")
    artist.until(lambda: len(artist.session.queue_copy.status.lanes) == 2)
    artist.window.menus.lanes.trigger()
    sheet = artist.sheet
    blender, studio = sheet.lanes
    blender.remove.click()
    studio.remove.click()
    artist.click("Save")
    artist.until(lambda: "belongs to a recipe" in sheet.problem.label.text())
    assert (blender.limit.isVisible(), studio.limit.isVisible()) == (False, True)
    studio.limit.stepBy(-2)
    artist.submit()
    assert [(lane.name, lane.limit) for lane in queue.status().lanes] == [("studio", None)]


def test_a_watch_folder_gathers_drops_sends_and_stops(queue, artist):
    inbox, page = queue.folder / "inbox", artist.window.watches
    for name in ("keep.mov", "Spare_1.mov", "spare_2.mov"):
        make_video(inbox / name)
    artist.press("Ctrl+3")
    artist.click("Watch a folder…")
    sheet = artist.until(lambda: artist.sheet)
    artist.type(sheet.folder.text, str(inbox))
    artist.type(sheet.quiet, "0,2 s")
    artist.pick(sheet.when, "asked")
    artist.submit()
    artist.until(lambda: [line.kind for line in page.files.rows.items].count("waiting") == 3)
    artist.type(page.query, "spare")
    artist.click("Take these 2 off the list")
    artist.until(lambda: "Took 2 files" in artist.toast)
    artist.click("Send now")
    artist.until((inbox / "keep.mp4").exists)
    assert len(list(inbox.glob("*.mov"))) == 3
    assert queue.status().watches[0].taken == 1

    artist.click("Change…")
    sheet = artist.until(lambda: artist.sheet)
    artist.pick(sheet.when, "timer")
    artist.type(sheet.interval, "2 h")
    artist.submit()
    rule = queue.status().watches[0].rule
    assert (rule.interval, rule.quiet) == (7200, 0.2)
    artist.click("Stop watching")
    artist.submit()
    artist.until(lambda: not queue.status().watches)


def test_the_history_is_exported_and_a_bad_place_is_explained(queue, artist):
    queue.wait_for(queue.add_command("true", name="Größe, 1"), "done")
    path = queue.folder / "history.csv"
    artist.window.menus.export(str(path))
    artist.until(lambda: "Saved" in artist.toast)
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert row["name"] == "Größe, 1"
    artist.window.menus.export(str(path / "inside a file.csv"))
    artist.until(lambda: "cannot be written" in artist.toast)


def test_settings_are_saved_and_a_wrong_path_is_explained(queue, artist):
    artist.press("Ctrl+,")
    sheet = artist.until(lambda: artist.sheet)
    artist.type(sheet.programs["blender"], str(queue.folder / "no-blender"))
    artist.press("Return")
    artist.until(lambda: "no-blender" in sheet.problem.label.text())
    artist.type(sheet.programs["blender"], "")
    artist.type(sheet.slots, "2")
    artist.submit()
    assert queue.client.send(protocol.GetSettings())["slots"] == 2


def test_closing_says_once_that_work_goes_on_and_the_layout_is_kept(queue, open_window):
    queue.add_shell(until_exists(queue.folder / "never"))
    first = open_window()
    first.sees(1)
    first.window.jobs.setSizes([700, 540])
    sizes = first.window.jobs.sizes()
    assert not first.window.close()
    assert first.sheet.title.text() == "The work goes on"
    first.submit()
    assert not first.window.isVisible()
    second = open_window()
    second.sees(1)
    assert second.window.jobs.sizes() == sizes
    assert second.window.close()
    assert queue.show(1).state == "running"
