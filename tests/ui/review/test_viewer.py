"""The viewer on a real queue, by keys and mouse. What it shows is read from its own pixels."""

from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from prioq_gui.api import review_requests as requests
from tests.support.guests import invite
from tests.support.media import make_scene, movie_frames
from tests.support.real_queue import lines, stand_in
from tests.support.viewing import number_of, numbered_frames, red_on
from tests.ui.artist import LEFT, NO_KEYS, Artist


class Reviewer(Artist):
    def __init__(self, artist):
        self.__dict__.update(artist.__dict__)
        self.window = self.until_open(artist)
        self.canvas, self.player = self.window.canvas, self.window.viewing.player

    def until_open(self, artist):
        viewer = artist.until(lambda: artist.window.launcher.open_viewer)
        artist.until(lambda: viewer.isActiveWindow() and viewer.viewing.here)
        return viewer

    def point(self, x, y):
        rect = self.canvas.picture_rect()
        return QPoint(round(rect.left() + x * rect.width()), round(rect.top() + y * rect.height()))

    def colour(self, x=0.4, y=0.6):
        return self.canvas.grab().toImage().pixelColor(self.point(x, y)).getRgb()[:3]

    def shows(self, number, blue=0):
        self.until(lambda: self.colour() == (4 * number, 128, blue))

    def keys(self, keys):
        for key in keys.split():
            self.press(key)


@pytest.fixture
def shots(queue, tmp_path):
    """Two held sequences, which were added out of their order."""
    sources = [
        numbered_frames(tmp_path / name, frames, blue, name=f"{name}.{{:04d}}.png")
        for name, frames, blue in [("sh10", range(1, 31), 200), ("sh9", range(11, 21), 0)]
    ]
    return [queue.add(source, "--hold", "--project", "ad") for source in sources]


def view(artist, *jobs):
    artist.until(lambda: artist.session.queue_copy.find(jobs[-1:]))
    artist.looks_at(jobs[0])
    artist.window.jobs.table_view.choose(list(jobs))
    artist.window.jobs.setFocus()
    artist.press("Space")
    return Reviewer(artist)


def test_a_cut_is_stepped_scrubbed_looped_and_put_in_another_order(artist, shots):
    reviewer = view(artist, *shots)
    reviewer.shows(11)
    for keys, number, blue in [("Right Right", 13, 0), ("Shift+Right", 3, 200), ("Up Left", 20, 0)]:
        reviewer.keys(keys)
        reviewer.shows(number, blue)
    strip = reviewer.window.play_bar.strip
    QTest.mouseClick(strip, LEFT, NO_KEYS, QPoint(round(strip.x_of(14.5)), 20))
    reviewer.shows(5, 200)
    seen = []
    reviewer.keys("O Home Shift+Right Left Left I")
    reviewer.player.moved.connect(lambda: seen.append(reviewer.player.position))
    reviewer.keys("Space")
    reviewer.until(lambda: any(a > b for a, b in pairwise(seen)))
    assert 8 <= min(seen) < max(seen) <= 14
    reviewer.keys("K U End Alt+Up Home")
    reviewer.shows(1, 200)
    reviewer.keys("Ctrl+L L L L")
    reviewer.until(lambda: not reviewer.player.speed)
    reviewer.shows(20)


def test_channels_exposure_zoom_and_the_pixel_under_the_pointer(artist, shots):
    reviewer = view(artist, shots[0])
    reviewer.shows(1, 200)
    for keys, colour in [("B", (200,) * 3), ("A", (255,) * 3), ("C [ [", (2, 92, 146))]:
        reviewer.keys(keys)
        reviewer.until(lambda colour=colour: reviewer.colour() == colour)
    reviewer.keys("0 1 + +")
    assert reviewer.canvas.picture_rect().width() == 4 * 64
    QTest.mouseClick(reviewer.canvas, LEFT, NO_KEYS, reviewer.point(10.5 / 64, 20.5 / 48))
    reviewer.until(lambda: reviewer.window.play_bar.pixel.text() == "10, 20 · R 4  G 128  B 200")


def test_the_cache_keeps_to_its_size_and_plays_on_past_a_damaged_frame(artist, queue, tmp_path):
    first = numbered_frames(tmp_path / "big", range(1, 41), size=(500, 500))
    job = queue.add(first, "--hold")
    first.with_name("shot.0020.png").write_bytes(b"\x89PNG")
    artist.session.preferences.set("viewer_mb", 6)
    reviewer, sizes = view(artist, job), []
    cache = reviewer.window.viewing.cache
    cache.arrived.connect(
        lambda: sizes.append(sum(e.image.sizeInBytes() for e in cache.frames.values()))
    )
    reviewer.keys("Ctrl+L Space")
    reviewer.shows(40)
    assert 4e6 < max(sizes) <= 6e6
    reviewer.until(reviewer.window.play_bar.flags.isVisible)
    reviewer.keys("N")
    reviewer.until(lambda: "0020.png is damaged" in reviewer.canvas.loaded.problem)


def test_a_guest_sends_a_shot_back_and_approves_its_fix(open_window, queue, tmp_path):
    scene = make_scene(tmp_path / "sh010_v001.blend", 4, red_on(3))
    job = queue.wait_for(queue.add(scene), "done").id
    invite(queue, "supervisor", "Lead").close()
    artist = open_window()
    lead = view(open_window(home=queue.folder / "home of Lead"), job)
    lead.keys("Right Right P")
    lead.until(lambda: lead.colour(0.05, 0.9)[0] > 150)
    lead.hold_mouse(lead.point(0.1, 0.8), lead.point(0.3, 0.8), on=lead.canvas)
    lead.let_go(lead.point(0.3, 0.8), on=lead.canvas)
    lead.keys("T")
    QTest.keyClicks(lead.window.side.box, "Keep <b>blue</b>, a 1 frame pop")
    lead.keys("Esc Left Esc")
    assert lead.sheet.title.text() == "Discard your note?"
    lead.click("Keep it")
    lead.click("Add note")
    lead.until(lambda: lead.window.side.list.count())
    lead.click("Send back…")
    assert lead.sheet.frames.text() == "3"
    lead.submit()
    assert [(e.who, e.frame, e.text) for e in queue.show(job).notes] == [
        ("Lead", 3, "Keep <b>blue</b>, a 1 frame pop")
    ]

    artist.click("See the note", artist.window.jobs.sent_back)
    own = Reviewer(artist)
    own.until(lambda: own.colour(0.2, 0.8) == (255, 210, 50))
    assert own.window.viewing.here[1] == 3
    make_scene(tmp_path / "sh010_v002.blend", 4, red_on())
    own.click("Render what changed")
    own.until(lambda: (now := queue.show(job)).state == "done" and now.frames_reused == 3)
    artist.until(artist.window.jobs.sent_back.isHidden)

    lead.window.activateWindow()
    lead.until(lambda: lead.window.isActiveWindow() and lead.window.viewing.here[0].view.versions)
    lead.keys("W")
    lead.until(lambda: lead.window.play_bar.changes.text() == "1 frame differs")
    lead.keys("Home V")

    def skies():
        return [max(range(3), key=lead.colour(x, 0.95).__getitem__) for x in (0.03, 0.97)]

    lead.until(lambda: skies() == [2, 0])
    lead.keys("X")
    lead.until(lambda: skies() == [0, 0])
    lead.keys("D")
    lead.until(lambda: lead.colour(0.03, 0.95)[0] == 255)
    lead.keys("Home")
    lead.until(lambda: lead.colour() == (0, 0, 0))
    lead.click("Approve")
    lead.until(lambda: queue.show(job).review == "approved")


def test_notes_are_typed_as_they_come_and_outlast_the_removal_of_their_job(artist, queue, shots):
    reviewer = view(artist, *shots)
    for text in ("hello", "again"):
        reviewer.keys("T")
        QTest.keyClicks(reviewer.window.side.box, text)
        reviewer.keys("Return")
        reviewer.until(reviewer.canvas.hasFocus)
    reviewer.until(lambda: reviewer.window.side.list.count() == 2)
    reviewer.keys("Down")
    reviewer.shows(1, 200)
    reviewer.keys("T")
    QTest.keyClicks(reviewer.window.side.box, "late")
    queue.cli("remove", *shots)
    reviewer.until(lambda: reviewer.window.viewing.here is None)
    reviewer.keys("Esc Esc Return")
    assert reviewer.window.isVisible() and reviewer.sheet is None
    queue.cli("restore", *shots)
    reviewer.until(lambda: len(reviewer.window.viewing.cut.shots) == 2)
    reviewer.click("Add note")
    reviewer.until(lambda: queue.show(shots[0]).notes)
    notes = [(note.frame, note.text) for job in shots for note in queue.show(job).notes]
    assert notes == [(1, "late"), (11, "hello"), (11, "again")]


def test_a_viewer_may_only_look(open_window, queue, shots):
    queue.client.send(requests.AddNote(shots[1], "Slower", 12))
    invite(queue, "viewer").close()
    guest = view(open_window(home=queue.folder / "home of viewer"), shots[1])
    guest.keys(". P")
    assert (guest.window.viewing.here[1], guest.canvas.has_pen) == (12, False)
    assert not guest.window.side.box.isVisible()
    assert not guest.window.viewer_actions.approve.isEnabled()


def test_the_project_is_exported_and_opened_in_another_player(artist, queue, shots, tmp_path):
    artist.looks_at(shots[0])
    artist.window.job_actions.play_project.trigger()
    reviewer = Reviewer(artist)
    reviewer.keys("Ctrl+E")
    reviewer.choose_in_dialog(tmp_path / "reel.mp4")
    reviewer.until(lambda: "is in the queue" in reviewer.toast)
    reviewer.until((tmp_path / "reel.mp4").exists)
    numbers = [*map(number_of, movie_frames(tmp_path / "reel.mp4"))]
    assert numbers == pytest.approx([*range(11, 21), *range(1, 31)], abs=1)
    player = stand_in(tmp_path / "my apps", "player", f'echo "$1" > {tmp_path}/played')
    artist.session.preferences.set("player", str(player))
    artist.looks_at(shots[1] + 1, lambda job: job.state == "done")
    artist.until(artist.window.job_actions.other_player.isEnabled)
    artist.window.job_actions.other_player.trigger()
    artist.until(lambda: lines(tmp_path / "played") == [str(tmp_path / "reel.mp4")])
