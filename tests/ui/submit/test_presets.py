"""Presets in the window: ticking them, editing one, adding a sound, and the fork on the map."""

import tomllib

from prioq_gui.api import protocol
from prioq_gui.ui.widgets.fields import Choice
from tests.support.deliveries import beeping_file, logo
from tests.support.measure import beeps
from tests.support.media import make_video


def test_a_preset_is_edited_beside_its_picture_and_becomes_a_branch(queue, artist):
    queue.client.send(protocol.Pause())
    artist.drop(make_video(queue.folder / "sh010_v2.mov", 0.2, "320x180", source="color=blue"))
    form = artist.checked().form
    artist.click("Master")
    artist.click("Vertical")
    artist.until(lambda: form.formats.text() == "Master: ProRes 422 HQ · Vertical: H.264")
    form.edit_presets.click()
    editor, controls = artist.sheet, artist.sheet.options.controls
    artist.type(controls["file_name"], "{client}_{shto}")
    artist.until(lambda: 'Did you mean "shot"?' in editor.fault.label.text())
    artist.type(controls["file_name"], "{client}_{shot}_{size}")
    artist.type(controls["watermark"].text, str(logo(queue.folder / "logo.png")))
    controls["slate"].click()

    def corner():
        *slate, picture = editor.pictures.images or [None]
        return slate and picture.pixelColor(88, 12).red() > 100 and picture

    assert artist.until(corner).size().toTuple() == (102, 180)
    assert editor.file_name.text() == "CLIENT_sh010_102x180.mp4"
    artist.click("Save", editor)
    artist.until(form.fields.isVisible)
    saved = tomllib.loads((queue.home / "presets" / "My vertical.toml").read_text())
    assert (saved["format"], saved["settings"]["slate"]) == (1, True)
    artist.type(form.fields, "client=ACME")
    artist.submit()
    job = artist.looks_at(1)
    assert [stop.name for stop in job.stops] == ["Master", "My vertical"]
    assert job.stop_details[1].output == str(queue.folder / "ACME_sh010_102x180.mp4")
    first, second = map(artist.detail.map.stop_point, (0, 1))
    assert first.x() == second.x() and first.y() < second.y()


def test_a_sound_is_dropped_on_the_sheet_or_on_a_job(queue, artist):
    sound = beeping_file(queue.folder / "mix.WAV", 3)
    queue.add(make_video(queue.folder / "a.mov", 1.5, sound=False), "--hold")
    artist.sees(1)
    artist.drop(sound, on_job=1)
    artist.until(lambda: "mix.WAV" in artist.toast)
    queue.cli("resume", 1)
    artist.drop(make_video(queue.folder / "b.mov", 1.5, sound=False))
    artist.checked()
    artist.drop(sound)
    artist.submit()
    for job_id in (1, 2):
        assert [round(at, 1) for at in beeps(queue.wait_for(job_id, "done").outputs[0])] == [1]


def test_the_route_editor_makes_a_fork(queue, artist):
    queue.client.send(protocol.Pause())
    artist.drop(make_video(queue.folder / "a.mov", 0.2))
    encode = next(each for each in artist.checked().form.catalog.recipes if each.name == "encode")
    artist.click("Edit…")
    artist.sheet.add_stop(encode)
    for name, value in (("Takes files from", "source"), ("Preset", "master")):
        artist.settle()
        shown = filter(Choice.isVisible, artist.sheet.findChildren(Choice))
        artist.pick(next(each for each in shown if each.accessibleName() == name), value)
    artist.click("Use for this job")
    artist.checked()
    artist.submit()
    job = queue.show(1)
    assert [stop.after for stop in job.stops] == [[], []]
    assert job.stop_details[1].output == str(queue.folder / "a_master.mov")
