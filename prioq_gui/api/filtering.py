"""Choosing jobs by plain words or by a query, the same in the window and on the command line."""

from collections.abc import Callable, Collection
from datetime import datetime

from prioq_gui.api.views import JobView
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import suggestion
from prioq_gui.engine.errors import QueryError
from prioq_gui.engine.query import Query

FIELDS = (
    *("id", "name", "owner", "project", "priority", "state", "progress", "kind", "file", "route"),
    *("lanes", "held", "value", "error", "warnings", "add_time", "due", "ready_time", "end_time"),
    *("recovered", "silent", "late", "changed_by", "waiting_for", "missing", "review", "flagged"),
)


def checked_query(text: str, names: Collection[str]) -> Query:
    """Parse a query, and refuse unknown names, which would silently match nothing."""
    try:
        query = Query(text)
    except QueryError as error:
        raise BadInputError(str(error).splitlines()[0]) from None
    for name in sorted(query.names.difference(names)):
        raise BadInputError(f"There is no ${name}. {suggestion(name.lower(), names, '${}')}")
    return query


def job_query(text: str) -> Callable[[JobView], bool]:
    query = checked_query(text, FIELDS)
    return lambda job: query.matches({name: _field(job, name) for name in query.names})


def is_query(text: str) -> bool:
    return "$" in text or text.lstrip().startswith("{{")


def job_filter(text: str) -> Callable[[JobView], bool]:
    """A test of jobs, made from a query or else from words that must all appear."""
    if is_query(text):
        return job_query(text)
    words = text.casefold().split()

    def has_words(job: JobView) -> bool:
        about = f"{job.name} {job.owner} {job.project} {job.summary} {job.route} {job.state}"
        about = f"{about} {job.error or ''}".casefold()
        return all(word in about for word in words)

    return has_words


def _field(job: JobView, name: str) -> object:
    value = getattr(job, name)
    # As local text, times compare in order with what people type: $due < "2030-01-31 09:00".
    return f"{value.astimezone():%Y-%m-%d %H:%M:%S}" if isinstance(value, datetime) else value
