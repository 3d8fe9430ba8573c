"""The plan of a job that only runs a command."""

import shlex

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.machine_needs import NO_NEEDS, Needs, parse_tags
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.records import COMMAND_RETRIES, Lane, Plan, Source, Stop
from prioq_gui.service.attempts import exit_messages, keeper

_LONGEST_NAME = 80


class CommandPlanner:
    def __init__(
        self, cwd: str, environment: dict[str, str], recipe_lanes: dict[str, Lane]
    ) -> None:
        self._recipe_lanes = recipe_lanes
        self._cwd = cwd
        self._environment = environment
        self._found: set[str] = set()

    def plan(self, request: JobRequest) -> Plan:
        if isinstance(request.command, str):
            line, command = request.command, keeper.in_shell(request.command, self._environment)
        else:
            line, command = shlex.join(request.command), request.command
        # An earlier job may be about to build it, and another machine may have it.
        if not (request.after or request.needs):
            self._check_program(command[0])
        name = " ".join(line[: 2 * _LONGEST_NAME].split())
        if len(name) > _LONGEST_NAME:
            name = name[: _LONGEST_NAME - 1] + "…"
        stop = Stop(
            name="Command",
            recipe="command",
            command=command,
            lanes=(request.lane,) if request.lane else (),
            needs=Needs(tags=parse_tags(request.needs)) if request.needs else NO_NEEDS,
            retries=COMMAND_RETRIES if request.retries is None else request.retries,
        )
        if lane := self._recipe_lanes.get(request.lane):
            stop.recipe_lanes = {request.lane: lane}
        source = Source(kind="command", name=name, summary="Command")
        return Plan(source=source, route="", stops=[stop])

    def _check_program(self, program: str) -> None:
        if program not in self._found:
            if keeper.find_program(program, self._cwd, self._environment) is None:
                raise BadInputError(exit_messages.explain_missing_program(program, self._cwd))
            self._found.add(program)
