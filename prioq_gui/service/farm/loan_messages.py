"""The lines that pass between a lent computer's queue process and its worker."""

from msgspec import Struct

from prioq_gui.api.farm import LentTask


class TakenBack(Struct):
    """The worker's first line has this field too, beside those of its `LendingTerms`."""

    back_until: float = 0.0


class LoanNews(Struct, kw_only=True):
    text: str
    connected: bool = False
    tasks: list[LentTask] = []
    rest: str = ""
    in_use: bool = False
