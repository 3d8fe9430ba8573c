"""`prioq demo`, beside Blender's own render of its scene."""

import shutil

import numpy as np

from tests.support.media import frame_count, movie_frames, read_pixels, run_in_blender

STEP = 7  # all 36 frames would take minutes


def test_the_demo_delivers_blenders_own_render(queue, tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    queue.cli("pause")
    ids = list(map(int, queue.cli("demo").stdout.split()))
    assert queue.show(ids[0]).stop_details[0].frames == "1-36"
    queue.cli("edit", ids[0], "--frames", f"1-36x{STEP}")
    queue.cli("resume")
    queue.cli("wait")
    scene, video, sequence = jobs = list(map(queue.show, ids))
    assert [(job.state, job.warnings) for job in jobs] == [("done", [])] * 3

    samples = queue.home / "samples"
    copy = shutil.copy(samples / "bounce.blend", tmp_path)
    script = f"import bpy; bpy.context.scene.frame_step = {STEP}\n"
    run_in_blender(f"{script}bpy.ops.render.render(animation=True)", file=copy)
    own = sorted((tmp_path / "render").iterdir())
    ours = sorted((samples / "render").glob("*.png"))
    assert [path.name for path in ours] == [path.name for path in own]
    (delivered,) = (samples / "dailies").rglob("*.mp4")
    movie = movie_frames(delivered)
    assert len(movie) == STEP * len(ours) == 42
    compared = zip(ours, map(read_pixels, own), movie[::STEP], strict=True)
    for frame, reference, shown in compared:
        assert np.array_equal(read_pixels(frame), reference)
        assert np.abs(shown - 255 * reference).mean() < 2
    assert str(delivered) in scene.outputs
    assert frame_count(video.outputs[-1]) == frame_count(samples / "fractal.mov")
    assert frame_count(sequence.outputs[-1]) == 48
