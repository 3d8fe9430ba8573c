"""Drafts, reused frames, Ready by and edits of many jobs, in the window."""

from datetime import datetime, timedelta

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from prioq_gui.models.columns import Column
from tests.support.media import make_scene, make_video
from tests.ui.artist import LEFT, NO_KEYS


def test_the_sheet_lists_and_counts_all_that_draft_first_makes(queue, artist, scene):
    queue.cli("pause")
    (blend := queue.folder / "shot.blend").write_bytes(scene)
    artist.drop(blend)
    form = artist.checked().form
    artist.click("Draft first")
    artist.click("▸ More settings")
    for box in (
        artist.until(lambda: form.option_forms.get("Render")).controls["camera"].boxes.values()
    ):
        box.click()
    sheet = artist.checked()
    promised = sheet.submission.entries[0].draft.outputs
    assert sheet.accept_button.text() == "Queue 4 jobs"
    artist.submit()
    jobs = [queue.show(each) for each in queue.order()]
    assert [job.draft for job in jobs] == [True, True, False, False]
    assert [stop.output for job in jobs for stop in job.stop_details] == promised


def test_a_videos_format_is_in_plain_sight(queue, artist):
    queue.cli("pause")
    artist.drop(make_video(queue.folder / "clip.mp4"))
    form = artist.checked().form
    assert form.format.isVisible() and not form.quality.isVisible()
    artist.pick(form.format, "prores422")
    artist.submit()
    assert queue.show(1).stop_details[0].output.endswith(".mov")


def test_one_click_makes_the_final_and_one_renders_reused_frames(queue, artist):
    still = make_scene(queue.folder / "shot.blend", 4, "cube.animation_data_clear()")
    queue.wait_for(queue.add(still, "--draft"), "done")
    artist.looks_at(1)
    artist.click("Make final")
    artist.looks_at(2, lambda job: job.state == "done")
    strip = artist.detail.strip
    assert strip.accessibleDescription() == "4 of 4 done, 3 reused"
    artist.settle()
    before = strip.mapTo(artist.window, strip.rect().topLeft())
    for cell, keys in ((0, NO_KEYS), (2, Qt.KeyboardModifier.ControlModifier)):
        QTest.mouseClick(strip, LEFT, keys, strip.cell_rect(cell).center().toPoint())
        artist.settle()
    assert (strip.chosen(), strip.mapTo(artist.window, strip.rect().topLeft())) == ([1, 3], before)
    strip.clear_choice()
    artist.click("Render them anyway")
    artist.looks_at(2, lambda job: job.state == "done" and not job.frames_reused)


def test_edit_changes_every_selected_job(queue, artist, scene):
    queue.cli("pause")
    for name in "ab":
        (queue.folder / f"{name}.blend").write_bytes(scene)
        queue.add(queue.folder / f"{name}.blend", "--project", name)
    artist.sees(1, 2)
    artist.table_view.choose([1, 2])
    artist.settle()
    artist.press("Ctrl+E")
    artist.type(artist.sheet.samples, "lots")
    artist.press("Return")
    artist.until(lambda: "whole number" in artist.sheet.problem.label.text())
    artist.type(artist.sheet.samples, "7")
    artist.pick(artist.sheet.preset, "web")
    artist.submit()
    assert [(job.samples, job.project) for job in queue.jobs()] == [(7, "a"), (7, "b")]
    assert [queue.show(job_id).request.presets for job_id in (1, 2)] == [["web"], ["web"]]


def test_late_leads_to_what_fits_with_both_pictures(queue, artist):
    heavy = "scene.cycles.samples, scene.cycles.use_adaptive_sampling = 2000, False"
    due = (datetime.now() + timedelta(minutes=20)).isoformat()
    queue.add(make_scene(queue.folder / "shot.blend", 9000, heavy), "--due", due)
    artist.looks_at(1, lambda job: job.late)
    artist.until(
        lambda: (
            artist.session.queue_copy.jobs[1].late
            and artist.window.jobs.timeline.remedies.isVisible()
        )
    )
    view = artist.table_view
    cell = view.visualRect(view.table.index(0, Column.READY))
    QTest.mouseClick(view.viewport(), LEFT, NO_KEYS, cell.adjusted(0, 20, 0, 0).center())
    artist.choose_in_menu(artist.window.jobs.late_menu, "Ready by…")
    sheet = artist.sheet
    queue.cli("pause")
    artist.until(lambda: sheet.fit)
    artist.until(lambda: not any(each.image.isNull() for each in sheet.pictures))
    assert queue.show(1).samples == 2000
    artist.submit()
    assert queue.show(1).samples == sheet.fit.offers[0].jobs[0].samples < 2000
