"""A guest drops files that the host cannot see."""

from prioq_gui.ui.sharing.send_sheet import SendSheet
from tests.support.guests import invite
from tests.support.media import frame_count, make_scene, make_sequence


def test_a_guest_is_asked_before_files_leave_and_the_movie_comes_home(queue, open_window):
    frames = make_sequence(queue.folder / "plates", name="<b>a.{:04d}.png")
    invite(queue, "artist", "Freelancer").close()
    artist = open_window(home=queue.folder / "home of Freelancer")

    def asked():
        return artist.until(lambda: isinstance(artist.sheet, SendSheet) and artist.sheet)

    artist.drop(frames[0].parent)
    assert [path for path, _ in asked().files.rows.items] == [*map(str, frames)]
    artist.press("Escape")
    assert "Nothing was sent" in artist.checked().submission.entries[0].error
    assert not [*queue.home.glob("uploads/*/contents/*")]
    artist.press("Escape")

    artist.drop(frames[0].parent)
    asked()
    artist.press("Return")
    artist.until(lambda: not isinstance(artist.sheet, SendSheet))
    artist.checked()
    artist.submit()

    job = artist.looks_at(1, lambda job: job.state == "done" and not job.files_to_fetch)
    assert "uploads" in queue.show(1).outputs[0]
    (movie,) = job.stop_details[0].files
    assert movie.startswith(str(frames[0].parent))
    assert frame_count(movie) == 5


def test_a_scene_that_is_sent_warns_that_the_guests_colours_stay_behind(
    queue, open_window, monkeypatch
):
    scene = make_scene(queue.folder / "own" / "shot.blend", 1)
    invite(queue, "artist", "Freelancer").close()
    monkeypatch.setenv("OCIO", "/usr/share/blender/datafiles/colormanagement/config.ocio")
    artist = open_window(home=queue.folder / "home of Freelancer")
    artist.drop(scene)
    artist.until(lambda: isinstance(artist.sheet, SendSheet))
    artist.press("Return")
    artist.until(lambda: not isinstance(artist.sheet, SendSheet))
    [entry] = artist.checked().submission.entries
    assert any("not with your OCIO" in text for text in entry.draft.warnings)
