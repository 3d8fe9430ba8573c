"""PrioQ looks through frames by itself, on a real queue."""

import numpy as np
import OpenImageIO as oiio

from prioq_gui.api import review_requests as requests
from tests.support.media import make_scene, make_sequence, read_pixels, with_texture
from tests.support.real_queue import eventually
from tests.support.viewing import clip, numbered_video


def flags_of(queue, job):
    eventually(lambda: clip(queue.client, job).is_examined)
    return queue.show(job).flags


def test_faults_are_flagged_a_cut_is_not_and_the_job_is_done(queue, tmp_path):
    queue.set("flag_frames", True)
    paths = make_sequence(tmp_path / "shot", range(1, 11))
    make_sequence(tmp_path / "shot", range(11, 16), colour=(0.6, 0.3, 0.1))
    for index, where, value in [(1, np.s_[5, 5, 1], np.nan), (6, np.s_[10:24, 10:24], 0)]:
        pixels = read_pixels(paths[index])
        pixels[where] = value
        assert oiio.ImageBuf(pixels).write(str(paths[index]))
    job = queue.wait_for(queue.add(paths[0]), "done").id
    assert eventually(lambda: queue.show(job).flagged) == 2
    queue.kill_everything()
    shown = queue.show(job)
    assert (shown.state, shown.flagged, shown.flags) == ("done", 2, {"invalid": "2", "odd": "7"})
    assert "NaN or infinite" in queue.cli("show", job).stdout


def test_a_missing_texture_is_flagged_until_it_is_mended(queue, tmp_path):
    queue.set("flag_frames", True)
    (sky,) = make_sequence(tmp_path, [1], "sky.png")
    scene = make_scene(tmp_path / "shot.blend", 3, with_texture(sky))
    hidden = sky.rename(tmp_path / "hidden")
    job = queue.wait_for(queue.add(scene), "done").id
    assert flags_of(queue, job) == {"magenta": "1-3"}
    hidden.rename(sky)
    queue.cli("update", job)
    queue.wait_for(job, "done")
    assert (flags_of(queue, job), queue.show(job).flagged) == ({}, 0)


def test_a_movie_is_looked_through_when_it_is_opened(queue, tmp_path):
    flash = ["-vf", "drawbox=t=fill:c=white:enable='eq(n,9)'"]
    job = queue.wait_for(queue.add(numbered_video(tmp_path / "a.mp4", 1, *flash)), "done").id
    queue.client.send(requests.Examine([job]))
    assert flags_of(queue, job) == {"odd": "10"}
