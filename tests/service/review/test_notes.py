"""Notes, approving and sending back, on a real queue."""

import csv
import io
import json

import pytest

from prioq_gui.api import protocol
from prioq_gui.api import review_requests as requests
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.client import PrioQError
from tests.support.guests import add, invite
from tests.support.real_queue import write


@pytest.fixture
def render(queue, tmp_path):
    queue.frame_recipe()

    def done(name="sh010_v001.anim"):
        job = queue.add(write(tmp_path / name), "--frames", "1-4", "--output", tmp_path / name[:-5])
        return queue.wait_for(job, "done").id

    return done


def shown(queue, job):
    return json.loads(queue.cli("show", job, "--json").stdout)


def test_what_was_acknowledged_outlives_a_kill(queue, render):
    first, second = render(), render("sh020.anim")
    queue.cli("note", first, "Too <b>dark</b> 暗い", "--frame", 3)
    queue.cli("send-back", first, "--note", "Slower", "--frames", "4, 2")
    queue.cli("approve", second)
    queue.client.send(requests.AddNote(first, "", 1, [[(0.25, 0.5), (0.75, 1)]]))
    queue.kill_everything()
    job = shown(queue, first)
    assert [(note["frame"], note["text"]) for note in job["notes"]] == [
        (3, "Too <b>dark</b> 暗い"),
        (2, "Slower"),
        (1, ""),
    ]
    assert {note["who"] for note in job["notes"]} == {job["owner"]}
    assert (job["review"], job["frames_sent_back"]) == ("sent_back", "2,4")
    assert queue.client.send(requests.GetDrawing(job["notes"][2]["id"])) == [
        [(0.25, 0.5), (0.75, 1)]
    ]
    listed = queue.cli("list", "--all", "--json", "--where", '$review == "approved"').stdout
    assert [each["id"] for each in json.loads(listed)] == [second]


def test_notes_follow_the_shot_and_a_verdict_only_its_frames(queue, render, tmp_path):
    job = render()
    queue.cli("send-back", job, "--note", "Slower")
    later, other = render("sh010_v002.anim"), render("sh011_v001.anim")
    assert [len(shown(queue, each)["notes"]) for each in (job, later, other)] == [1, 1, 0]
    assert shown(queue, later)["review"] is None
    queue.cli("update", job, "--file", write(tmp_path / "fixed.anim"))
    updated = queue.wait_for(job, "done")
    assert (updated.review, updated.notes[0].file) == (None, "sh010_v001.anim")
    queue.cli("approve", job)
    queue.cli("edit", job, "--name", "Opening", "--priority", 9)
    assert queue.show(job).review == "approved"
    queue.cli("retry", job, "--frames", "2")
    assert queue.wait_for(job, "done").review is None


def test_bad_reviews_are_refused_by_name_and_change_nothing(queue, render, tmp_path):
    job = render()
    held = queue.add(tmp_path / "sh010_v001.anim", "--frames", "5-6", "--hold")
    for command, words in [
        (["note", job, "  "], "needs some words"),
        (["note", job, "x" * 4001], "4,000 characters"),
        (["note", job, "x", "--frame", 9], "has frames 1-4, not 9"),
        (["note", 99, "x"], "no job 99"),
        (["send-back", job, "--note", "x", "--frames", "3-6"], "not 5-6"),
        (["send-back", job, "--note", ""], "what is to change"),
        (["approve", job, held], "cannot be approved yet"),
    ]:
        result = queue.cli(*command, status=None)
        assert result.returncode and words in result.stderr, command
    assert (queue.show(job).notes, queue.show(job).review) == ([], None)


def test_notes_stay_text_in_a_spreadsheet(queue, render):
    job, text = render(), '=HYPERLINK("x"); a,b\nsecond line'
    queue.cli("note", job, text, "--frame", 2)
    table = queue.cli("notes", job, render("sh010_v002.anim")).stdout.removeprefix("\ufeff")
    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["file"], row["frame"], row["text"]) == ("sh010_v001.anim", "2", f"'{text}")


def test_an_artist_notes_their_own_shot_and_deletes_only_their_own_note(queue, render, tmp_path):
    queue.client.send(protocol.ShareFolder(SharedFolder(str(tmp_path))))
    with invite(queue, "artist") as artist, invite(queue, "supervisor") as supervisor:
        job = queue.wait_for(add(artist, file=str(write(tmp_path / "a.anim"))), "done").id
        supervisor.send(requests.SendBack(job, "Slower"))
        artist.send(requests.AddNote(job, "Will do"))
        theirs, own = queue.show(job).notes
        assert (theirs.who, own.who, queue.show(job).reviewed_by) == (
            "supervisor",
            "artist",
            "supervisor",
        )
        with pytest.raises(PrioQError, match="only your own"):
            artist.send(requests.RemoveNote(theirs.id))
        artist.send(requests.RemoveNote(own.id))
        assert queue.show(job).notes == [theirs]


def test_a_damaged_file_of_reviews_is_set_aside_and_told_of(queue, render):
    queue.cli("note", job := render(), "Slower")
    queue.stop()
    (queue.home / "reviews.db").write_bytes(b"junk" * 2000)
    assert "notes and approvals was damaged" in queue.cli("list").stderr
    assert (queue.home / "damaged" / "reviews-1.db").read_bytes() == b"junk" * 2000
    queue.cli("note", job, "Again")
    assert [note.text for note in queue.show(job).notes] == ["Again"]
