"""Formats times, counts and other short phrases for the window."""

from datetime import datetime

from PySide6.QtCore import QCoreApplication, QLocale

from prioq_gui.api.views import JobView, QueueStatus


def tr(text: str) -> str:
    return QCoreApplication.translate("PrioQ", text)


def counted(number: int, one: str, many: str) -> str:
    """`one` or `many`, with the number in place of any `{}`."""
    return (one if number == 1 else many).format(f"{number:,}")


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def named(jobs: list[JobView]) -> str:
    return jobs[0].name if len(jobs) == 1 else tr("{} jobs").format(f"{len(jobs):,}")


def machine_name(status: QueueStatus | None, name: str) -> str:
    """The queue's own computer has no name in the farm."""
    return name or (status.visit.host if status and status.visit else tr("This computer"))


def route_title(name: str) -> str:
    return name[:1].upper() + name[1:]


def moment(time: datetime, now: datetime | None = None) -> str:
    """Format a time: the clock for today, plus the weekday within a week, or else the date."""
    time = time.astimezone()
    days = abs((time.date() - (now or datetime.now()).astimezone().date()).days)
    if days == 0:
        return f"{time:%H:%M}"
    if days < 7:
        return (
            f"{QLocale().dayName(time.isoweekday(), QLocale.FormatType.ShortFormat)} {time:%H:%M}"
        )
    return f"{time:%Y-%m-%d}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return tr("{} s").format(f"{max(seconds, 0.0):.1f}".removesuffix(".0"))
    if seconds < 59.5:
        return tr("{} s").format(round(seconds))
    hours, minutes = divmod(round(seconds / 60), 60)
    if not hours:
        return tr("{} min").format(minutes)
    return tr("{} h {} min").format(hours, minutes) if minutes else tr("{} h").format(hours)
