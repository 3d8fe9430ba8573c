"""A supervisor's decision sticks, whichever way its artist goes about undoing it."""

import json
import uuid
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from prioq_gui.api import protocol, studio_requests
from prioq_gui.api.phone import GetPhone, StartPhone
from prioq_gui.client import JobRequest, PrioQError
from tests.support.guests import add
from tests.support.real_queue import write

DUE = datetime(2999, 1, 1, tzinfo=UTC)


def refused(client, request, why):
    with pytest.raises(PrioQError, match=why):
        client.send(request)


def test_no_request_of_the_artist_undoes_it(queue, show, guest):
    queue.client.send(protocol.Pause())
    artist, lead = guest("artist", "Comp"), guest("supervisor", "Lead")
    job, other = add(artist, priority=6), add(artist, frames="3", name="other", priority=7)

    def edits(**fields):
        request = replace(artist.send(protocol.Show(job)).request, **fields)
        return protocol.Edit(job, request), protocol.EditMany(
            [job], JobRequest(**fields), [*fields]
        )

    lead.send(protocol.SetPriority([job], 2))
    for request in (
        protocol.SetPriority([job], 3),
        protocol.Move([job], other),
        *edits(priority=6),
    ):
        refused(artist, request, "Lead set the priority of a.anim to 2, so you cannot raise it")
    assert add(artist, priority=7) == job
    refused(artist, protocol.Duplicate([job], uuid.uuid4().hex), "cannot copy")
    artist.send(protocol.SetPriority([job], 1))
    artist.send(protocol.SetPriority([job], 2))

    lead.send(protocol.Hold([job]))
    queue.client.send(protocol.SetDue([job], DUE))
    queue.kill_everything()
    queue.status()
    for request in (protocol.Hold([job], False), *edits(hold=False)):
        refused(artist, request, "Lead held a.anim")
    for request in (protocol.SetDue([job], None), *edits(due=None)):
        refused(artist, request, "set when a.anim is due")
    artist.send(edits(frames="1-4")[0])
    artist.send(protocol.Cancel([job]))
    artist.send(protocol.Retry([job]))
    now = queue.show(job)
    assert (now.state, now.priority, now.due) == ("held", 2, DUE)
    assert {*json.loads(queue.cli("show", job, "--json").stdout)["locks"]} == {
        "lowered",
        "held",
        "due",
    }

    lead.send(protocol.Hold([job], False))
    artist.send(protocol.Hold([job]))
    artist.send(protocol.Hold([job], False))
    refused(artist, studio_requests.Unlock([job]), "Only a supervisor")
    queue.cli("unlock", job)
    artist.send(protocol.SetPriority([job], 7))

    lead.send(protocol.Move([job], other, "after"))
    refused(artist, protocol.Move([job], other), "put a.anim in its place")
    late = add(artist, frames="5", name="late", priority=7)
    refused(artist, protocol.Move([late], other), "cannot move a job ahead of it")
    artist.send(protocol.Move([late], job, "after"))
    lead.send(edits(project="Low")[1])
    refused(artist, edits(project="High")[0], "set the project")
    lead.send(protocol.Cancel([job]))
    for request in (protocol.Retry([job]), protocol.Restore([job]), protocol.Refresh([job])):
        refused(artist, request, "Lead cancelled a.anim")
    artist.send(edits(frames="1-9")[0])
    write(show / "b.anim")
    refused(artist, edits(file="P:\\show\\b.anim")[0], "Lead cancelled")
    assert queue.show(job).state == "cancelled"
    lead.send(protocol.Retry([job]))
    assert "cancelled" not in queue.show(job).locks


def test_rights_change_under_the_same_invitation_and_a_leaver_s_jobs_are_given(queue, show, guest):
    leaver, heir = guest("artist", "Layout", commands=True), guest("viewer", "Comp")
    done = add(leaver)
    queue.wait_for(done, "done")
    waiting = add(leaver, frames="3", hold=True)
    command = add(leaver, file="", frames="", command=["true"], hold=True)
    queue.client.send(StartPhone("artist", name="layout", listen="127.0.0.1:0"))
    queue.cli("share", "revoke", "Layout")
    assert not queue.client.send(GetPhone()).links
    give = ("give", "--from", "layout", "--to", "COMP")
    assert "not an artist or supervisor" in queue.cli(*give, status=2).stderr

    queue.cli("share", "set", "comp", "--role", "artist", "--ceiling", 3)
    assert queue.cli(*give).stdout.split() == [str(done), str(waiting), str(command)]
    refused(heir, protocol.SetPriority([waiting], 9), "up to 3")
    assert queue.show(add(heir, frames="9", hold=True)).priority == 3
    queue.cli("share", "set", "Comp", "--ceiling", 9)
    heir.send(protocol.SetPriority([waiting], 9))
    heir.send(protocol.Hold([waiting, command], False))
    assert queue.wait_for(waiting, "done").owner == queue.show(done).owner == "Comp"
    assert "has not allowed Layout" in queue.wait_for(command, "failed").error

    owners = json.loads(queue.cli("usage", "--by", "owner", "--json").stdout)
    assert {each["name"] for each in owners} == {"Layout", "Comp"}
    queue.cli("give", command, "--to", queue.client.send(studio_requests.GetOwners())[-1])
    queue.cli("retry", command)
    assert not queue.wait_for(command, "done").by_guest
