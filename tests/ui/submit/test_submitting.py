"""From a drop to a job."""

import os

import pytest
from PySide6.QtWidgets import QApplication

from prioq_gui.api import protocol
from tests.support.media import make_sequence, make_video


@pytest.fixture
def paused(queue):
    queue.client.send(protocol.Pause())


@pytest.fixture
def blend(queue, scene):
    path = queue.folder / "my shot.blend"
    path.write_bytes(scene)
    return path


def test_good_and_broken_files_share_one_sheet(queue, artist, paused, blend):
    frames = make_sequence(queue.folder / "plates")
    (queue.folder / "notes.txt").write_text("words")
    (queue.folder / "cut.blend").write_bytes(blend.read_bytes()[:3000])
    artist.drop(blend, *frames, queue.folder / "notes.txt")
    artist.drop(queue.folder / "cut.blend", blend)
    sheet = artist.checked()
    assert len(artist.window.sheet_stack.sheets) == 1
    errors = {entry.name: entry.error for entry in sheet.submission.entries}
    assert "does not know what to do" in errors.pop("notes.txt")
    assert "damaged or cut off" in errors.pop("cut.blend")
    assert errors == {"my shot.blend": "", "shot.####.exr": ""}
    assert sheet.accept_button.text() == "Queue 2 jobs"
    assert "2 cannot be queued" in sheet.tally.text()
    artist.press("Right")
    artist.submit()
    assert [queue.show(each).priority for each in queue.order()] == [6, 6]


def test_a_name_that_is_not_text_costs_no_other_file(queue, artist, paused):
    video = make_video(queue.folder / "clip.mov")
    artist.window.take_paths([os.fsdecode(b"/odd\xff.mov"), str(video)])
    odd, good = artist.checked().submission.entries
    assert "Rename the file" in odd.error
    assert good.ready
    artist.submit()
    assert queue.show(1).name == "clip.mov"


def test_enter_before_the_checks_end_stops_at_a_warning(queue, artist, paused):
    artist.drop(make_sequence(queue.folder / "plates", [1, 2, 3, 5, 6])[0])
    artist.press("Return")
    sheet = artist.checked()
    assert "4" in sheet.form.warnings.lines[0].label.text()
    assert (sheet.accept_button.text(), queue.order()) == ("Queue it anyway", [])
    artist.submit()
    assert queue.show(1).warnings


def test_wrong_frames_are_explained_and_can_be_put_right(queue, artist, paused, blend):
    artist.drop(blend)
    form = artist.checked().form
    assert form.frames.text() == "1-3"
    artist.type(form.frames, "some")
    artist.press("Return")
    artist.checked()
    assert "is not a frame range" in form.error.label.text()
    artist.type(form.frames, "2 to 3")
    artist.submit()
    assert queue.show(1).stop_details[0].frames == "2-3"


def test_choices_are_remembered_by_kind_but_not_cameras_trust_or_less(queue, artist, paused, blend):
    artist.drop(blend)
    form = artist.checked().form
    artist.pick(form.route, "review")
    artist.pick(form.existing, "keep")
    artist.click("▸ More settings")
    render = artist.until(lambda: "Encode" in form.option_forms and form.option_forms["Render"])
    assert render.controls["camera"].usual.text() == "As in the scene: Camera"
    assert render.controls["samples"].text() == "1 sample"
    render.controls["camera"].boxes["Side"].click()
    artist.pick(render.controls["device"], "cpu")
    render.controls["scripts"].click()
    render.controls["percent"].setValue(50)
    artist.pick(form.option_forms["Encode"].controls["colour_space"], "acescg")
    artist.sheet.slider.setValue(8)
    artist.submit()
    first = queue.show(1)
    assert (first.route, first.width, first.request.settings["Render.camera"]) == (
        "review",
        32,
        "Side",
    )

    artist.drop(blend)
    request = artist.checked().submission.entries[0].request
    assert (request.route, request.settings) == ("review", {"Render.device": "cpu"})
    assert (request.existing, artist.sheet.slider.value()) == ("version", 8)
    assert artist.sheet.form.changed_settings.text() == "Device: CPU"
    artist.press("Escape")
    artist.drop(make_video(queue.folder / "clip.mov"))
    assert artist.checked().slider.value() == 5


def test_a_change_reaches_every_file_of_the_kind_unless_told_not_to(queue, artist, paused):
    artist.drop(*(make_video(queue.folder / name) for name in ("a.mov", "b.mov")))
    form = artist.checked().form
    artist.type(form.output.text, str(queue.folder / "both"))
    form.commit()
    form.for_all.click()
    artist.sheet.files.go_to(1)
    artist.type(form.output.text, str(queue.folder / "one"))
    artist.submit()
    assert [os.path.basename(queue.show(each).folder) for each in (1, 2)] == ["both", "one"]


def test_a_usual_output_folder_that_cannot_be_made_can_be_changed(queue, artist, paused, blend):
    (queue.folder / "render").write_text("a file where the folder should be")
    artist.drop(blend)
    form = artist.checked().form
    assert form.error.isVisible()
    assert form.output.isVisible()
    artist.type(form.output.text, str(queue.folder / "elsewhere"))
    form.commit()
    artist.checked()
    artist.submit()
    assert queue.show(1).folder == str(queue.folder / "elsewhere")


def test_a_refusal_offers_the_switch_that_it_names(queue, artist, paused):
    video = make_video(queue.folder / "cut.mp4", 3, "320x240", arguments=["-movflags", "faststart"])
    os.truncate(video, video.stat().st_size // 2)
    artist.drop(video)
    assert not artist.checked().accept_button.isEnabled()
    artist.click("Turn it on")
    artist.checked()
    artist.submit()
    assert queue.show(1).request.settings == {"allow_damage": True}


def test_the_same_file_again_is_merged_and_the_artist_is_told(queue, artist, paused):
    video = make_video(queue.folder / "clip.mov")
    for _ in range(2):
        QApplication.clipboard().setText(f'"{video}"\n')
        artist.press("Ctrl+V")
        artist.submit()
        artist.sees(1)
    assert artist.toast == "clip.mov was waiting already, so the two are now one job."


def test_the_route_editor_adds_drags_and_saves_stops(queue, artist, paused):
    artist.drop(make_sequence(queue.folder / "plates")[0])
    recipes = {recipe.name: recipe for recipe in artist.checked().form.catalog.recipes}
    artist.click("Edit…")
    editor = artist.sheet
    editor.add_stop(recipes["deliver"])
    artist.type(editor.options.controls["folder"].text, "client")
    editor.add_stop(recipes["images"])
    artist.settle()
    last, first = (
        editor.stop_list.visualRect(editor.stop_list.rows.index(at)).center() for at in (2, 0)
    )
    artist.hold_mouse(last, first, on=editor.stop_list.viewport())
    artist.let_go(first, on=editor.stop_list.viewport())
    artist.type(editor.name, "a/b")
    artist.press("Return")
    artist.until(lambda: "needs a name" in editor.problem.label.text())
    artist.type(editor.name, "For the client")
    artist.press("Return")
    artist.until(lambda: artist.sheet is not editor)
    artist.checked()
    artist.submit()
    job = queue.show(1)
    assert job.route == "For the client"
    assert [stop.name for stop in job.stops] == ["Images", "Encode", "Deliver"]
    assert "/client" in job.stop_details[2].folder


def test_replacing_another_route_asks_first(queue, artist):
    def stops_of_review():
        routes = queue.client.send(protocol.GetCatalog()).routes
        return len(next(route for route in routes if route.name.lower() == "review").stops)

    artist.window.menus.routes.trigger()
    editor = artist.until(lambda: artist.sheet)
    artist.pick(editor.start_from, "dailies")
    artist.type(editor.name, "Review")
    artist.press("Return")
    assert (artist.sheet.title.text(), stops_of_review()) == ("Replace the route?", 2)
    artist.submit()
    assert stops_of_review() == 3


def test_edit_duplicate_and_update_to_the_latest_save(queue, artist, paused, blend, scene):
    queue.add(blend)
    queue.add_command("true")
    output = artist.looks_at(1).stop_details[0].output
    artist.press("Ctrl+E")
    sheet = artist.checked()
    assert sheet.submission.entries[0].draft.outputs == [output]
    artist.type(sheet.form.frames, "2")
    artist.submit()
    assert (queue.order(), queue.show(1).stop_details[0].frames) == ([1, 2], "2")
    blend.write_bytes(scene)
    artist.session.selected_job.refresh()
    artist.click("Render what changed")
    artist.until(lambda: not artist.detail.newer.isVisible())
    artist.press("Ctrl+D")
    artist.sees(1, 2, 3)


def test_a_list_with_commands_shows_them_and_needs_consent(queue, artist):
    path = queue.folder / "shots.csv"
    path.write_text("name;command\nmark;touch made\n")
    sheet = artist.drop(path)
    artist.until(sheet.commands.isVisible)
    assert "touch made" in sheet.commands.toPlainText()
    artist.press("Return")
    artist.settle()
    assert artist.sheet is sheet
    assert not sheet.accept_button.isEnabled()
    sheet.trust.click()
    artist.submit()
    artist.until((queue.folder / "made").exists)


def test_a_bad_row_in_a_list_is_named_and_nothing_is_added(queue, artist, paused):
    make_video(queue.folder / "clip.mov")
    path = queue.folder / "shots.csv"
    path.write_text("file,priority\nclip.mov,7\ngone.mov,5\n")
    sheet = artist.drop(path)
    artist.click("Queue 2 jobs")
    artist.until(lambda: "line 3" in sheet.problem.label.text())
    assert queue.order() == []
