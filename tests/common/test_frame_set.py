from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.common.frame_set import FrameSet
from prioq_gui.common.frames import format_frames


@settings(derandomize=True, database=None, deadline=None)
@given(st.sets(st.integers(-12, 12)), st.integers(1, 3), st.integers(-40, 40))
def test_it_answers_as_a_plain_set_does(numbers, step, frame):
    frames = sorted(number * step for number in numbers)
    made = FrameSet(format_frames(frames))
    assert (len(made), frame in made) == (len(frames), frame in frames)
    assert made.up_to(frame) == max((each for each in frames if each <= frame), default=None)
    assert made.after(frame) == min((each for each in frames if each > frame), default=None)
