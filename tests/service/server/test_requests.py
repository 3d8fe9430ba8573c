"""The table of requests. `sharing/test_sharing.py` tries each one as each kind of guest."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from prioq_gui.common.errors import PrioQError
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.server import requests
from prioq_gui.service.server.requests import RULES, Rule
from prioq_gui.service.sharing.guest_paths import no_paths
from prioq_gui.service.sharing.roles import HOST, Caller
from tests.support.real_queue import PRIOQ, eventually, until_exists

SUPERVISOR = Caller(Guest(name="lead", role="supervisor"), GuestAccess("lead", (), True))
FIELDS_WITH_PATHS = {"cwd", "environment", "path", "paths", "folder", "request", "rule", "route"}


def test_every_request_has_a_rule():
    assert set(RULES) == set(protocol.Request.__subclasses__())


def test_no_request_that_names_paths_is_said_to_have_none():
    for rule in RULES.values():
        if rule.paths is no_paths:
            assert FIELDS_WITH_PATHS.isdisjoint(rule.message.__struct_fields__), rule.message


@pytest.mark.parametrize(
    ("rule", "callers"),
    [
        (None, []),
        ({}, [HOST]),
        ({"role": "viewer"}, [HOST]),
        ({"paths": no_paths}, [HOST]),
        ({"role": "viewer", "paths": no_paths}, [HOST, SUPERVISOR]),
    ],
)
def test_what_a_rule_does_not_allow_is_denied(monkeypatch, rule, callers):
    answered = []

    async def handler(context, request):
        answered.append(context.caller)

    rules = {} if rule is None else {protocol.Ping: Rule(protocol.Ping, handler, **rule)}
    monkeypatch.setattr(requests, "RULES", rules)
    for caller in (HOST, SUPERVISOR):
        with contextlib.suppress(PrioQError):
            asyncio.run(
                requests.answer(SimpleNamespace(caller=caller, queue=None), protocol.Ping())
            )
    assert answered == callers


def test_one_unknown_id_refuses_a_request_before_any_job_is_touched(queue):
    report = f"{' '.join(PRIOQ)} report --progress 40"
    job = queue.add_shell(f"{report}; {until_exists(queue.folder / 'go')}")
    eventually(lambda: queue.show(job).progress)
    for request in (protocol.Hold([job, 99]), protocol.SetPriority([job, 99], 9)):
        with pytest.raises(PrioQError, match="no job 99"):
            queue.client.send(request)
    shown = queue.show(job)
    assert (shown.progress, shown.held, shown.priority, shown.changes) == (0.4, False, 5, [])
