"""Sort keys with room between any two, so that a move changes only the item moved."""

Place = tuple[int, ...]

# Leaves room for twenty halvings before a place has to grow longer.
_STRIDE = 1 << 20


def between(low: Place | None, high: Place | None, serial: int) -> Place:
    """A place after `low` and before `high`; None is an open end.

    The place ends with `serial`, which the caller never repeats, so no two places tie.
    Without `high` it keeps the first number of `low`, and so stays ahead of later arrivals.
    """
    if low is None:
        return (high[0] - 1 if high else 0, serial)
    if high is None:
        high = (low[0] + 1,)
    if low >= high:
        raise ValueError(f"There is no place after {low} and before {high}.")
    for depth, (below, above) in enumerate(zip(low, high, strict=False)):
        if above - below > 1:
            return (*low[:depth], (below + above) // 2, serial)
        if above > below:
            deeper = low[depth + 1] + _STRIDE if len(low) > depth + 1 else 0
            return (*low[: depth + 1], deeper, serial)
    return (*low, high[len(low)] - _STRIDE, serial)
