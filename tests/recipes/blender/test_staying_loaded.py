"""One Blender for chunk after chunk, and what ends that."""

import os
import signal

import pytest

from tests.support.media import make_scene, on_each_frame
from tests.support.real_queue import eventually, is_alive, lines


@pytest.fixture
def noted(tmp_path):
    """A scene that notes each frame with its Blender's pid, and then runs this line."""

    def make(code="pass"):
        note = f"print(frame, os.getpid(), sep=':', file=open({str(tmp_path / 'begun')!r}, 'a'))"
        return make_scene(tmp_path / "shot.blend", 25, on_each_frame(f"{note}; {code}"))

    return make


def begun(tmp_path):
    pairs = [[*map(int, line.split(":"))] for line in lines(tmp_path / "begun")]
    return [frame for frame, _ in pairs], list(dict.fromkeys(pid for _, pid in pairs))


def test_one_blender_renders_chunk_after_chunk(run, noted, tmp_path):
    job = run(noted(), "--set", "scripts=yes")
    frames, blenders = begun(tmp_path)
    assert (frames, len(blenders)) == ([*range(1, 26)], 1)
    assert [task.name for task in job.tasks] == ["Frames 1-25"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_queue_that_is_away_between_two_chunks_costs_no_frame(queue, noted, tmp_path, how):
    pid = queue.status().pid
    job = queue.add(noted(f"frame == 10 and os.kill({pid}, {int(how)})"), "--set", "scripts=yes")
    eventually(lambda: 10 in begun(tmp_path)[0])
    if how == signal.SIGSTOP:
        eventually(lambda: not is_alive(begun(tmp_path)[1][0]))
        os.kill(pid, signal.SIGCONT)
    job = queue.wait_for(job, "done")
    assert (begun(tmp_path)[0], len(job.outputs), job.recovered) == ([*range(1, 26)], 25, "")
