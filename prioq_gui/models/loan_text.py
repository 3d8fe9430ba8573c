"""What the window tells the owner of a lent computer."""

from datetime import datetime

from prioq_gui.api.farm import LendingView
from prioq_gui.models.formatting import counted, tr

_JOBS_NAMED = 2
_NAME_CHARACTERS = 48


def loan_sentence(loan: LendingView) -> str:
    if loan.back_until:
        until = loan.back_until.astimezone()
        is_today = until.date() == datetime.now().date()
        when = f"{until:%H:%M}" if is_today else f"{until:%a %d %b %H:%M}"
        return tr("This computer is yours until {}. Then it is lent again.").format(when)
    if loan.tasks and loan.rest:
        text = tr("This computer is yours once it has finished its frame or task of {}.")
        return text.format(_work(loan))
    if loan.tasks:
        return tr("This computer is lent to the farm, and works on {}.").format(_work(loan))
    if loan.in_use:
        text = tr("This computer is yours. It is lent once nobody has used it for {:g} min.")
        return text.format(loan.offer.idle_minutes)
    if loan.rest:
        return tr("This computer is lent, but takes no work. {}").format(loan.rest)
    if loan.connected:
        return tr("This computer is lent to the farm, and has no work now.")
    return tr("This computer is lent. {}").format(loan.news)


def _work(loan: LendingView) -> str:
    named = [
        tr("{0} for {1}").format(_short(task.job), _short(task.owner))
        for task in loan.tasks[:_JOBS_NAMED]
    ]
    more = len(loan.tasks) - len(named)
    return ", ".join(named + [counted(more, tr("1 more job"), tr("{} more jobs"))] * bool(more))


def _short(name: str) -> str:
    half = _NAME_CHARACTERS // 2
    return name if len(name) <= _NAME_CHARACTERS else f"{name[:half]}…{name[-half:]}"
