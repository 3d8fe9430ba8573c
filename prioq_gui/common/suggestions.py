"""What to say after a name that is not known."""

import difflib
from collections.abc import Iterable

_NAMES_LISTED = 30


def guess(typed: str, known: Iterable[str], form: str = '"{}"', likeness: float = 0.6) -> str:
    """A "Did you mean" question about the nearest name, or empty if none is near."""
    near = difflib.get_close_matches(typed, list(known), n=1, cutoff=likeness)
    return f"Did you mean {form.format(near[0])}?" if near else ""


def suggestion(typed: str, known: Iterable[str], form: str = '"{}"') -> str:
    """A sentence that offers the nearest name, or else lists the names."""
    names = list(known)
    listed = ", ".join(form.strip('"').format(name) for name in names[:_NAMES_LISTED])
    return guess(typed, names, form) or (f"There are: {listed}." if names else "There are none.")
