"""The places in a cut that a key jumps between."""

from collections.abc import Callable, Iterable

from prioq_gui.models.review.cut import Cut, Shot


def flagged(shot: Shot) -> Iterable[int]:
    """A run of frames with the same flag is one place."""
    spans = (span for frames in shot.flags.values() for span in frames.spans)
    return (frame for span in spans for frame in (span[:1] if span.step == 1 else span))


def noted(shot: Shot) -> Iterable[int]:
    return shot.noted


def edges(shot: Shot) -> Iterable[int]:
    return shot.span[:1]


def positions_of(cut: Cut, frames_of: Callable[[Shot], Iterable[int]]) -> list[int]:
    shots = enumerate(cut.shots)
    return sorted({cut.position_of(at, frame) for at, shot in shots for frame in frames_of(shot)})


def next_among(positions: list[int], here: int, direction: int) -> int | None:
    """After the last comes the first."""
    ordered = positions if direction > 0 else positions[::-1]
    return next(
        (each for each in ordered if (each - here) * direction > 0), next(iter(ordered), None)
    )
