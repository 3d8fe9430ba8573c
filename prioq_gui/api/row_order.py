"""Rows of a shot list that wait for other rows by name."""

import heapq
import os
from graphlib import CycleError, TopologicalSorter

from prioq_gui.api.views import ShotList
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import guess

_NAMES_TO_GUESS_FROM = 2000


def link_rows(shots: ShotList) -> None:
    """Turn the names in each `after_rows` into origins, and put every row after those it needs."""
    if not any(job.after_rows for job in shots.jobs):
        return
    by_name: dict[str, list[int]] = {}
    by_file: dict[str, list[int]] = {}
    for index, job in enumerate(shots.jobs):
        by_name.setdefault(job.name.casefold(), []).append(index)
        file = os.path.basename(job.file).casefold()
        for name in {file, os.path.splitext(file)[0]}:
            by_file.setdefault(name, []).append(index)

    def row_called(name: str, waiting: int) -> int:
        alike = by_name.get(name.casefold()) or by_file.get(name.casefold(), [])
        rows, origin = [row for row in alike[:3] if row != waiting], shots.origins[waiting]
        if len(rows) == 1:
            return rows[0]
        if alike:
            fault = "several rows have that name" if rows else "that is this row itself"
            raise BadInputError(f'{origin}: it waits for "{name[:60]}", but {fault}.')
        near = guess(name.casefold(), [*by_name, *by_file][:_NAMES_TO_GUESS_FROM])
        raise BadInputError(
            f'{origin}: it waits for "{name[:60]}", and no row is called that. {near}'.strip()
        )

    needs = {
        index: [row_called(name, index) for name in job.after_rows]
        for index, job in enumerate(shots.jobs)
    }
    for index, job in enumerate(shots.jobs):
        job.after_rows = [shots.origins[row] for row in needs[index]]
    order = _in_order(needs, shots.origins)
    shots.jobs = [shots.jobs[index] for index in order]
    shots.origins = [shots.origins[index] for index in order]


def _in_order(needs: dict[int, list[int]], origins: list[str]) -> list[int]:
    """As they are in the list, except that a row moves down below those that it waits for."""
    sorter, ready, order = TopologicalSorter(needs), list[int](), []
    try:
        sorter.prepare()
    except CycleError as error:
        first, second = (origins[row] for row in sorted(error.args[1][:2]))
        raise BadInputError(f"{first} and {second} wait for each other.") from None
    while sorter.is_active():
        for row in sorter.get_ready():
            heapq.heappush(ready, row)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
