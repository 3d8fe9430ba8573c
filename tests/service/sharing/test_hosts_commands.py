"""An artist can use the host's Command stops, and cannot choose what they run."""

import pytest

from prioq_gui.api.routes import RouteStop
from prioq_gui.client import PrioQError
from tests.support.guests import add
from tests.support.real_queue import write


def route(queue, name, *command):
    stops = '[[stops]]\nrecipe = "anim"\n[[stops]]\nrecipe = "command"\n'
    write(queue.home / "routes" / f"{name}.toml", f"{stops}settings.command = {list(command)}\n")


def test_it_runs_the_host_s_command_with_the_job_s_fields_as_text(queue, show, guest):
    artist, told = guest("artist"), queue.folder / "told"
    script = 'printf "%s|" "$1" "$PRIOQ_FIELD_TASK_ID" > "$0"'
    route(queue, "publish", "sh", "-c", script, str(told), "{project}")
    nasty = f"$(touch {queue.folder}/ran); <b>"
    job = add(artist, route="publish", project=nasty, fields={"task-id": nasty})
    queue.wait_for(job, "done")
    assert told.read_text() == f"{nasty}|{nasty}|"

    own = [RouteStop(recipe="anim"), RouteStop(recipe="command", settings={"command": ["id"]})]
    for choice in ({"settings": {"command": "id"}}, {"stops": own}):
        with pytest.raises(PrioQError, match="has not allowed"):
            add(artist, route="publish", **choice)
    with pytest.raises(PrioQError, match="for an option"):
        add(artist, route="publish", project="--exec=id")
    route(queue, "line", "sh", "-c", "echo {project}")
    with pytest.raises(PrioQError, match="inside a line of code"):
        add(artist, route="line", project=nasty)
    queue.wait_for(add(artist, route="line", project="ad_2030"), "done")

    route(
        queue,
        "task",
        "sh",
        "-c",
        'printf "%s|" "$1" "$PRIOQ_FIELD_GROSSE" > "$0"',
        str(told),
        "{field_task_id}",
    )
    queue.wait_for(add(artist, route="task", fields={"Task-ID": nasty, "größe": "2"}), "done")
    assert told.read_text() == f"{nasty}|2|"
    route(queue, "slip", "echo", "{task-id}")
    for name, fields, why in (
        ("task", {}, "needs the field task_id"),
        ("task", {"task-id": "1", "task_id": "2"}, "too alike"),
        ("slip", {"task-id": "1"}, "as {field_task_id}"),
    ):
        with pytest.raises(PrioQError, match=why):
            add(artist, route=name, fields=fields)

    write(show / "publish.sh", f"touch {queue.folder}/ran")
    route(queue, "relative", "sh", "publish.sh")
    queue.wait_for(add(artist, route="relative"), "failed")
    assert not (queue.folder / "ran").exists()
