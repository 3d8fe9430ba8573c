"""The columns of a list of jobs, and their titles."""

from enum import IntEnum

from prioq_gui.models.formatting import tr


class Column(IntEnum):
    JOB = 0
    PRIORITY = 1
    ROUTE = 2
    PROGRESS = 3
    READY = 4
    DUE = 5
    OWNER = 6
    PROJECT = 7
    QUALITY = 8
    MACHINE = 9
    REVIEW = 10


ALWAYS_SHOWN = (Column.JOB, Column.PRIORITY, Column.PROGRESS, Column.READY)
OPTIONAL = tuple(column for column in Column if column not in ALWAYS_SHOWN)


def column_title(column: Column, finished: bool = False) -> str:
    return {
        Column.JOB: tr("Job"),
        Column.PRIORITY: tr("Priority"),
        Column.ROUTE: tr("Route"),
        Column.PROGRESS: tr("Result") if finished else tr("Progress"),
        Column.READY: tr("Ended") if finished else tr("Ready"),
        Column.DUE: tr("Due"),
        Column.OWNER: tr("Owner"),
        Column.PROJECT: tr("Project"),
        Column.QUALITY: tr("Quality"),
        Column.MACHINE: tr("Machine"),
        Column.REVIEW: tr("Review"),
    }[column]
