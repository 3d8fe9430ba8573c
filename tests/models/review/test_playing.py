"""The cut's arithmetic, and the sound against the playhead's clock."""

import numpy as np
import pytest

from prioq_gui.api.review import SOUND_RATE, ClipName, ClipView
from prioq_gui.models.review.captions import frame_remarks
from prioq_gui.models.review.cut import Cut, Shot
from prioq_gui.models.review.player import Player
from prioq_gui.models.review.sound import Sound


def shot(job, first, length, frames, fps=24, **more):
    fields = {"first": first, "length": length, "fps": fps, "width": 64, "height": 48}
    named = {"name": f"shot {job}", "edition": "", "frames": frames, "frames_shown": frames}
    return Shot(ClipView(clip=ClipName(job), has_sound=True, **fields, **named, **more))


def test_steps_pass_over_held_frames_and_cross_into_the_next_shot():
    cut = Cut([shot(1, -3, 6, "-3-1x2"), shot(2, 1, 48, ""), shot(3, 1001, 2, "1001-1002", 12)])
    forwards = [0]
    while (position := cut.step(forwards[-1], 1)) != forwards[-1]:
        forwards.append(position)
    places = [(each.job, frame) for each, frame in map(cut.at, forwards)]
    assert places == [(1, -3), (1, -1), (1, 1), (2, 1), (3, 1001), (3, 1002)]
    assert [cut.step(position, -1) for position in forwards] == [0, *forwards[:-1]]
    assert [cut.position_at(cut.time_of(n)) for n in range(cut.length)] == [*range(cut.length)]
    assert cut.time_of(cut.length) == pytest.approx(54 / 24 + 2 / 12)


def test_a_gap_is_named_and_a_held_frame_is_not(qapp):
    twos = shot(1, 1, 10, "1,3,7,9", step=2)
    remarks = [[text for text, _ in frame_remarks(twos, frame)] for frame in (4, 6)]
    assert remarks == [[], ["There is no frame 5, so this is 3"]]


def test_frames_are_matched_by_number_and_movies_by_time():
    frames = shot(1, 1001, 48, "1001-1048")
    others = [shot(2, 1010, 48, "1010-1057"), shot(3, 1, 48, "1-48")]
    others.append(shot(4, 1001, 24, "1001-1024", 12, is_movie=True))
    assert [frames.counterpart(1021, other) for other in others] == [1021, 21, 1011]
    assert frames.counterpart(1001, others[0]) is None


@pytest.mark.parametrize("speed", [1, 1.002, 0.998])
def test_sound_keeps_within_a_frame_on_a_device_whose_clock_is_off(qapp, speed):
    """Each sample holds its shot and its time, so what is heard tells where it is from."""
    player = Player(lambda position: False)
    player.set_cut(Cut([shot(1, 1, 72, "1-72"), shot(2, 1, 50, "1-50", 25)]))
    sound, times = Sound(None, player), np.arange(5 * SOUND_RATE) // 48
    sound._pieces = {
        (ClipName(job), "", 0): np.stack([times * 0 + job, times], 1).astype(np.int16).tobytes()
        for job in (1, 2)
    }
    player.play(1)
    began, errors = player.run.began, []
    for call in range(4000):
        now = call * 720 / SOUND_RATE / speed
        job, millisecond = np.frombuffer(sound.samples(720, began + now), np.int16)[:2]
        heard_at = now + 0.03
        errors.append((3 * (job - 1) + millisecond / 1000 - heard_at + 2.5) % 5 - 2.5)
    assert np.abs(errors).max() < 0.02
    player.play(0)
    assert not any(sound.samples(720, began))
