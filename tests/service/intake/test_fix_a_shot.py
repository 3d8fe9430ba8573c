"""Updating and patching a job from another save or version of its scene."""

import json
from pathlib import Path

import pytest

from prioq_gui.api import protocol
from prioq_gui.recipes.running.earlier import EarlierFrames
from tests.support.media import make_scene, movie_frames, read_pixels
from tests.support.real_queue import write
from tests.support.viewing import red_on, skies


@pytest.fixture
def done(queue, tmp_path):
    def render(*flags):
        scene = make_scene(tmp_path / "shot_v001.blend", 4, red_on())
        return queue.wait_for(queue.add(scene, "--route", "review", *flags), "done")

    return render


def test_a_higher_version_is_offered_and_only_its_changes_are_rendered(queue, done, tmp_path):
    before = done("--deliver", tmp_path / "client")
    make_scene(tmp_path / "shot_v010.blend", 4, red_on(3))
    write(tmp_path / "shot_v002.blend")
    write(tmp_path / "shot2_v011.blend")
    assert queue.show(before.id).newer_version == str(tmp_path / "shot_v010.blend")
    queue.client.send(protocol.Refresh([before.id], newest=True))
    job = queue.wait_for(before.id, "done")
    render, _, delivery = job.stop_details
    assert (job.name, render.frames_copied, render.frames_changed) == (
        "shot_v010.blend",
        "1-2,4",
        "3",
    )
    assert json.loads(queue.cli("show", job.id, "--json").stdout)["frames_reused"] == 3
    assert skies(map(read_pixels, render.files)) == skies(movie_frames(delivery.files[0])) == "BBRB"
    assert job.earlier_frames == before.stop_details[0].folder != render.folder
    assert skies(map(read_pixels, before.stop_details[0].files)) == "BBBB"


def test_frames_are_patched_in_place_from_any_file_and_the_old_ones_kept(queue, done, tmp_path):
    before = done()
    other = make_scene(tmp_path / "elsewhere" / "try.blend", 4, red_on(1, 2, 3, 4))
    queue.cli("update", before.id, "--file", other, "--frames", "2,4")
    job = queue.wait_for(before.id, "done")
    assert sorted(job.outputs) == sorted(before.outputs)
    assert skies(movie_frames(job.stop_details[1].files[0])) == "BRBR"
    earlier = sorted(Path(job.earlier_frames).iterdir())
    assert [path.name for path in earlier] == ["shot_0002.png", "shot_0004.png"]
    assert skies(map(read_pixels, earlier)) == "BB"


def test_a_patch_that_would_not_fit_is_refused_and_changes_nothing(queue, done, tmp_path):
    before = done()
    other = make_scene(tmp_path / "wide.blend", 4, "scene.render.resolution_x = 80")
    told = queue.cli("update", before.id, "--file", other, "--frames", "2", status=2).stderr
    assert "80×48, and the others are 64×48" in told
    assert "no file" in queue.cli("update", before.id, "--file", "gone.blend", status=2).stderr
    movie = before.stop_details[1].files[0]
    assert "another kind" in queue.cli("update", before.id, "--file", movie, status=2).stderr
    job = queue.show(before.id)
    assert (job.state, job.file, job.outputs) == ("done", before.file, before.outputs)


def test_a_job_that_keeps_its_frames_says_how_to_render_what_changed(queue, done, tmp_path):
    job = done("--existing", "keep").id
    make_scene(tmp_path / "shot_v001.blend", 4, red_on(1))
    assert f"prioq edit {job} --existing version" in queue.cli("update", job).stderr
    queue.cli("edit", job, "--existing", "version")
    queue.cli("update", job)
    assert skies(map(read_pixels, queue.wait_for(job, "done").stop_details[0].files)) == "RBBB"


def test_the_earlier_frames_of_all_jobs_stay_within_the_limit(tmp_path):
    for job in ("1", "2"):
        keeper = EarlierFrames(str(tmp_path / "earlier" / job), 250)
        for name in "ab":
            keeper.keep(str(write(tmp_path / name, "x" * 100)))
    keeper.keep(str(write(tmp_path / "too large", "x" * 251)))
    assert sorted(f"{e.parent.name}{e.name}" for e in tmp_path.glob("earlier/*/*")) == ["2a", "2b"]
