"""A set of frames that is kept as ranges, so that a long shot costs no more than a short one."""

from bisect import bisect_right

from prioq_gui.common.frames import parse_spans


class FrameSet:
    def __init__(self, stored: str) -> None:
        """From text that `format_frames` has made of frames in rising order."""
        self.spans = parse_spans(stored) if stored else []
        self._starts = [span.start for span in self.spans]

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __len__(self) -> int:
        return sum(map(len, self.spans))

    def __contains__(self, frame: int) -> bool:
        return self.up_to(frame) == frame

    def up_to(self, frame: int) -> int | None:
        """The highest that is not above this one."""
        if not (at := bisect_right(self._starts, frame)):
            return None
        span = self.spans[at - 1]
        return min(frame - (frame - span.start) % span.step, span[-1])

    def after(self, frame: int) -> int | None:
        at = bisect_right(self._starts, frame)
        if at and frame < (span := self.spans[at - 1])[-1]:
            return frame - (frame - span.start) % span.step + span.step
        return self._starts[at] if at < len(self._starts) else None

    def standing_in_for(self, frame: int) -> int | None:
        """That frame, or the one that is held over it, or else the first."""
        held = self.up_to(frame)
        return self.after(frame) if held is None else held
