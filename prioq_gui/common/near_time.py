"""A time within the coming or past days, as a person would say it."""

from datetime import date, datetime


def near_time(moment: datetime) -> str:
    local = moment.astimezone()
    days = abs((local.date() - date.today()).days)
    return local.strftime("%H:%M" if days == 0 else "%a %H:%M" if days < 7 else "%Y-%m-%d %H:%M")
