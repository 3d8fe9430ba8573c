"""Frames that are not rendered again, judged beside Blender's own render of them."""

import os
import random
import shutil

import pytest

from prioq_gui.common.shipped import shipped
from tests.edits.run import Tally, blenders_own, change, compare, contents, edit_one_scene
from tests.support.media import make_picture, make_scene, on_each_frame
from tests.support.real_queue import lines, stand_in, write

STILL = "cube.animation_data_clear()\n"
FUR = (
    "cube.modifiers.new('Fur', 'PARTICLE_SYSTEM'); cube.particle_systems[0].settings.type = 'HAIR'"
)


def blender_with(tmp_path, code):
    """A Blender in which this code has changed our scripts."""
    folder = str(shipped("blender"))
    start = f"import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {folder!r})"
    script = write(tmp_path / "changed.py", f"{start}\n{code}")
    real = shutil.which("blender")
    return stand_in(tmp_path / "bin", "blender", f'exec "{real}" -b --python "{script}" "$@"')


def test_after_seeded_edits_every_file_equals_blenders_own(queue, tmp_path):
    tally, kinds = (
        Tally(),
        ["objects: change_a_pose", "textures", "cameras", "compositor", "lights"],
    )
    edit_one_scene(queue, tmp_path / "shot", "CYCLES", kinds, random.Random(3), tally)
    assert tally.wrong == []
    assert tally.reused > 2 * (len(kinds) + 1)  # more than the held frames


@pytest.mark.parametrize("is_sabotaged", [False, True])
def test_an_edit_of_the_settings_alone_is_caught_by_their_comparison(queue, tmp_path, is_sabotaged):
    blind = "import prioq_state; prioq_state.FrameState._read_settings = lambda self: 'same'"
    flags = ["--set", f"blender={blender_with(tmp_path, blind)}"] if is_sabotaged else []
    tally = Tally()
    edit_one_scene(
        queue, tmp_path / "shot", "CYCLES", ["settings: expose"], random.Random(1), tally, flags
    )
    assert bool(tally.wrong) == is_sabotaged


def test_held_frames_in_eevee_equal_blenders_own(queue, tmp_path):
    tally = Tally()
    change(None, file := tmp_path / "shot.blend", "EEVEE", "build", 0)
    change(file, file, "EEVEE", "modifiers: subdivide", 0)
    job = queue.add(file, "--output", tmp_path / "ours", "--set", "reuse=yes")
    compare(queue, job, file, "the first render", tally)
    assert (tally.wrong, tally.reused) == ([], 2)


@pytest.mark.parametrize("file_format", ["JPEG", "OPEN_EXR_MULTILAYER"])
def test_a_copy_has_its_own_frames_stamps(run, tmp_path, file_format):
    changes = f"""{STILL}
image = scene.render.image_settings
if hasattr(image, "media_type") and "MULTI" in {file_format!r}:
    image.media_type = "MULTI_LAYER_IMAGE"
image.file_format = {file_format!r}
scene.view_layers[0].use_pass_z = scene.render.use_stamp_marker = True
scene.render.fps, scene.render.fps_base, scene.frame_start = 30, 1.001, 1797
scene.timeline_markers.new("a longer name", frame=1799)
"""
    scene = make_scene(tmp_path / "shot.blend", 1801, changes)
    job = run(scene, "--output", tmp_path / "ours")
    assert job.frames_reused == 4
    ours = {path.name: contents(path) for path in (tmp_path / "ours").iterdir()}
    assert ours == blenders_own(scene)


def test_reused_frames_are_rendered_when_asked_for_and_never_with_no(queue, run, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 3, STILL)
    job = run(scene)
    assert (job.frames_reused, job.stop_details[0].frames_copied) == (2, "2-3")
    queue.cli("retry", job.id, "--frames", "2-3")
    job = queue.wait_for(job.id, "done")
    assert (job.frames_reused, job.stop_details[0].frames_copied) == (0, "")
    assert run(scene, "--set", "reuse=no").frames_reused == 0


def test_a_frame_that_was_painted_over_or_deleted_is_no_source(queue, run, scene):
    first, second, _ = run(scene).outputs
    make_picture(first, (1, 0, 0))
    os.unlink(second)
    assert run(scene).stop_details[0].frames_copied == "3"


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ("scene.render.use_stamp = True", "burns its stamps"),
        ("cube.modifiers.new('Cloth', 'CLOTH')", "not baked"),
        (on_each_frame("pass"), "scripts run"),
    ],
    ids=["stamp", "simulation", "scripts"],
)
def test_in_doubt_every_frame_is_rendered_and_the_job_says_why(run, tmp_path, changes, why):
    scene = make_scene(tmp_path / "shot.blend", 2, STILL + changes)
    job = run(scene, "--set", "reuse=yes", "--set", "scripts=yes")
    assert job.frames_reused == 0
    assert any("not reused" in each and why in each for each in job.warnings)


def test_what_the_state_cannot_read_is_left_to_the_probe(run, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 2, STILL + FUR)
    assert [run(scene, "--set", "reuse=yes").frames_reused for _ in range(2)] == [0, 2]
    make_scene(scene, 2, f"{STILL}{FUR}; cube.particle_systems[0].seed = 7")
    assert run(scene, "--set", "reuse=yes").frames_reused == 0


def test_a_stereo_scene_is_probed_and_reused_for_both_eyes(run, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 2, STILL + "scene.render.use_multiview = True")
    job = run(scene, "--set", "reuse=yes", "--output", tmp_path / "ours")
    assert (job.frames_reused, job.recovered) == (1, "")
    ours = {path.name: contents(path) for path in (tmp_path / "ours").iterdir()}
    assert ours == blenders_own(scene)


def test_an_add_on_hears_of_the_frames_that_are_rendered_and_of_no_probe(run, tmp_path):
    note = (
        f"lambda scene, *_: print(scene.frame_current, file=open({str(tmp_path / 'told')!r}, 'a'))"
    )
    add_on = (
        f"from bpy.app import handlers; handlers.render_post.append(handlers.persistent({note}))"
    )
    scene = make_scene(tmp_path / "shot.blend", 3, STILL)
    job = run(scene, "--set", "reuse=yes", "--set", f"blender={blender_with(tmp_path, add_on)}")
    assert (job.frames_reused, lines(tmp_path / "told")) == (2, ["1"])


def test_a_crash_while_comparing_costs_no_frame(run, tmp_path):
    crash = "import os, prioq_state; prioq_state.FrameState._hear = lambda *_: os.abort()"
    scene = make_scene(tmp_path / "shot.blend", 4, STILL)
    job = run(scene, "--set", f"blender={blender_with(tmp_path, crash)}")
    assert (len(job.outputs), job.frames_reused) == (4, 0)
