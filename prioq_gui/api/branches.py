"""How the stops of a route lead to each other."""

from collections.abc import Sequence

from prioq_gui.api.routes import SOURCE, RouteStop
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import suggestion

_GATHERING = "deliver"


def stops_before(stops: Sequence[RouteStop]) -> list[tuple[int, ...]]:
    """For each stop, the indexes of those whose files it gets. None at all means the source.

    A stop that names none follows the one above it, and Deliver follows every loose end.
    """
    found: list[tuple[int, ...]] = []
    for index, stop in enumerate(stops):
        if stop.after:
            found.append(_named(stop, stops[:index]))
        elif stop.recipe == _GATHERING:
            followed = {at for before in found for at in before}
            found.append(tuple(at for at in range(index) if at not in followed))
        else:
            found.append((index - 1,) if index else ())
    return found


def names_after(stop: RouteStop) -> list[str]:
    """A file may give one name without the brackets."""
    return [stop.after] if isinstance(stop.after, str) else stop.after


def _named(stop: RouteStop, earlier: Sequence[RouteStop]) -> tuple[int, ...]:
    indexes = {each.name.casefold(): index for index, each in enumerate(earlier)}
    names = names_after(stop)
    wanted = [name.strip().casefold() for name in names]
    if wanted == [SOURCE] and SOURCE not in indexes:
        return ()
    for name, typed in zip(wanted, names, strict=True):
        if name not in indexes:
            hint = suggestion(typed, [*(each.name for each in earlier), SOURCE])
            raise BadInputError(
                f'{stop.name} comes after "{typed[:60]}", which is not a stop above it. {hint}'
            )
    return tuple(sorted({indexes[name] for name in wanted}))


def depths(before: Sequence[Sequence[int]]) -> list[int]:
    """For each stop, the most stops that lie between it and the source."""
    found: list[int] = []
    for earlier in before:
        found.append(max((found[at] + 1 for at in earlier), default=0))
    return found


def route_line(stops: Sequence[RouteStop], arrow: str) -> str:
    return line_of([stop.name or stop.recipe for stop in stops], stops_before(stops), arrow)


def line_of(names: Sequence[str], before: Sequence[Sequence[int]], arrow: str) -> str:
    """Such as "Render → Master + Web → Deliver"."""
    levels: dict[int, list[str]] = {}
    for name, depth in zip(names, depths(before), strict=True):
        levels.setdefault(depth, []).append(name)
    return arrow.join(map(" + ".join, levels.values()))
