"""Guests of a real queue, over TLS on loopback."""

import contextlib
import json
import os
import socket
import threading

import msgspec
import psutil
import pytest
from msgspec.structs import replace

from prioq_gui.api import (
    alerts,
    bad_machines,
    joining,
    phone,
    protocol,
    review_requests,
    studio_requests,
    travel,
)
from prioq_gui.api.routes import RouteStop
from prioq_gui.client import JobRequest, PrioQError
from prioq_gui.client.invitations import parse_invitation
from prioq_gui.client.remote_queue import visit
from prioq_gui.common import limits
from tests.support.guests import add
from tests.support.media import make_picture, make_scene, make_video
from tests.support.real_queue import eventually, lines, write

LATER = "2999-01-01T09:00:00Z"


def example_of(kind, job):
    """Any well-formed request of this kind, about that job."""
    request = {"file": "P:\\show\\a.anim", "frames": "1", "hold": True}
    values = {
        **dict.fromkeys(("submission", "cwd", "path", "name", "key", "value", "notice"), "x"),
        **dict.fromkeys(("priority", "task", "attempt", "watch"), 1),
        "jobs": [request] if kind is protocol.Add else [job],
        "job": request if kind is protocol.DraftJob else job,
        "target": job,
        "request": request,
        "paths": ["P:\\show"],
        "machine": bad_machines.OWN_COMPUTER,
        "hours": 1,
        "due": None,
        "offer": None,
        "on": False,
        "action": "nothing",
        "rule": {"folder": "/nowhere"},
        "route": {"name": "x", "stops": []},
        "preset": {"name": "x"},
        "sample": {},
        "guest": {"name": "x", "role": "supervisor"},
    }
    values["folder"] = "P:\\show" if kind is protocol.Locate else {"path": "/"}
    values |= {"call": 0, "changes": {}, "fields": ["project"], "samples": 1, "by": LATER}
    values |= dict.fromkeys(("clip", "other"), clip := {"job": job}) | {"clips": [clip]}
    values |= {"frame": 1, "piece": 0, "note": 99, "place": [0, 0], "pairs": [], "text": "x"}
    if kind.__module__ in (alerts.__name__, phone.__name__):
        values |= dict.fromkeys(("url", "alert", "link"), "x")
    if kind.__module__ == studio_requests.__name__:
        values |= {"weights": {}, "first": [], "to": "x"}
    if kind.__module__ == travel.__name__:
        values |= dict.fromkeys(("size", "offset", "number", "count"), 0)
        values |= {"parcels": [], "digests": [], "arrived": [], "invitation": "x"}
        values |= {"paths": [], "file": "x"}
        values |= {"digest": "0" * 64, "manifest": "0" * 64, "parcel": "0" * 32}
        values["request"] = msgspec.Raw(b"{}")
    if kind is joining.JoinFarm:
        values["host"] = "127.0.0.1"
    if kind is review_requests.MakeCut:
        values["output"] = "P:\\show\\cut.mp4"
    if kind is protocol.ApplyFit:
        values["offer"] = {"way": "as-is", "text": "", "ready_time": LATER, "jobs": []}
    fields = [field.name for field in msgspec.structs.fields(kind) if field.required]
    return msgspec.convert({name: values[name] for name in fields}, kind)


VIEWER = (
    "list show log picture export forecast status catalog ping subscribe abort "
    "clips frame pixel sound changes examine drawing timeline prepare_view shares farm "
    "list_results read_result tell_home list_made join_farm"
)
OWN_JOBS = (
    "duplicate edit refresh priority move hold cancel retry restart remove restore due locate "
    "edit_many finals plan_fit apply_fit show_samples note"
)
SENDING = "compare make_room send_part unpack forget_results"
ARTIST = f"{VIEWER} add find_sources survey draft cut remove_note {SENDING}"
SUPERVISOR = (
    f"{ARTIST} {OWN_JOBS} pause run_now weigh_run_now approve send_back clear_review "
    "set_shares plan_sort sort undo_sort unlock give owners usage set_machine "
    "make_elsewhere keep_off"
)
REFUSALS = ("Only the host", "Only a supervisor", "you can only look", "only your own")


@pytest.mark.parametrize(
    ("role", "own_job", "allowed"),
    [
        ("viewer", False, VIEWER),
        ("artist", False, ARTIST),
        ("artist", True, f"{ARTIST} {OWN_JOBS}"),
        ("supervisor", False, SUPERVISOR),
    ],
    ids=["viewer", "artist on another's job", "artist on their own", "supervisor"],
)
def test_every_request_against_every_role(queue, show, guest, role, own_job, allowed):
    client, let_through = guest(role), set()
    queue.client.send(protocol.Pause())
    job = add(client if own_job else guest("artist", "other"), hold=True)
    kinds = sorted(protocol.Request.__subclasses__(), key=lambda kind: kind is protocol.Remove)
    for kind in kinds:
        try:
            client.send(example_of(kind, job))
        except PrioQError as error:
            assert "PrioQ itself failed" not in str(error), kind
            if any(words in str(error) for words in REFUSALS):
                continue
        let_through.add(kind.__struct_config__.tag)
    assert let_through == set(allowed.split())


def test_a_guest_names_only_shared_files_but_may_use_the_hosts_preset(queue, show, guest):
    queue.set("guest_gb", 0)
    artist, private = guest("artist"), make_picture(queue.folder / "private.png")
    write(queue.home / "presets" / "marked.toml", f"[settings]\nwatermark = '{private}'")
    make_picture(show / "logo.png")
    video = {"file": str(make_video(show / "a.mov", 0.2)), "frames": "", "hold": True}
    for settings in ({"watermark": str(private)}, {"Marked.lut": "../private.png"}):
        with pytest.raises(PrioQError, match="The host cannot see"):
            add(artist, **video, presets=["marked"], settings=settings)
    assert add(artist, **video, presets=["marked"]) == 1
    assert add(artist, **video, settings={"watermark": "P:\\show\\logo.png"}) == 2


def test_nothing_listens_beyond_this_user_until_sharing_is_turned_on(queue):
    def ports():
        found = psutil.Process(queue.status().pid).net_connections("tcp")
        return sum(each.status == "LISTEN" for each in found)

    before = ports()
    shared = queue.cli("share", "--listen", "127.0.0.1:0", "--role", "artist")
    assert "can run code here" in shared.stderr
    assert (before, ports()) == (1, 2)
    queue.cli("share", "off")
    assert ports() == 1


def test_one_paste_connects_and_a_job_is_made_under_the_guests_name(queue, show):
    invite = ("share", "--listen", "127.0.0.1:0", "--role", "artist", "--name", "Lighting")
    text = queue.cli(*invite).stdout
    away = os.environ | {"PRIOQ_HOME": str(queue.folder / "laptop")}
    queue.cli("connect", f"Here it is: <{text[:50]}\n> {text[50:]}>", env=away)
    job = queue.add(show / "a.anim", "--frames", "1-2", env=away)
    queue.cli("wait", job, env=away)
    assert (queue.show(job).owner, len(queue.show(job).outputs)) == ("Lighting", 2)
    assert not (queue.folder / "laptop" / "endpoint.json").exists()
    token = parse_invitation(text).token.encode()
    assert not [
        path for path in queue.home.rglob("*") if path.is_file() and token in path.read_bytes()
    ]


def test_an_artist_cannot_pass_the_ceiling_by_any_way(queue, show, guest):
    artist = guest("artist", ceiling=6)
    top, own = queue.add_command("true", priority=9, hold=True), add(artist, hold=True, priority=6)
    edited = JobRequest(file="P:\\show\\a.anim", frames="1", priority=7)
    for request in (
        protocol.Add([edited], "x", ""),
        protocol.SetPriority([own], 1e9),
        protocol.Move([own], top, "after"),
        protocol.Edit(own, edited),
    ):
        with pytest.raises(PrioQError, match="up to 6"):
            artist.send(request)
    assert queue.show(own).priority == 6


def test_only_the_host_grants_code(queue, show, guest):
    scene = make_scene(show / "shot.blend", 1)
    stops = [RouteStop(recipe="anim"), RouteStop(recipe="command", settings={"command": ["true"]})]
    ways = (
        {"file": "", "frames": "", "command": ["true"]},
        {"stops": stops},
        {"file": str(scene), "settings": {"scripts": True}},
    )
    supervisor, trusted = guest("supervisor"), guest("artist", commands=True)
    for fields in ways:
        with pytest.raises(PrioQError, match="can run any code on the host"):
            add(supervisor, **fields)
        add(trusted, hold=True, **fields)
    assert len(queue.order()) == 3


def test_a_guests_files_stay_in_the_shared_folders(queue, show, guest):
    queue.set("guest_gb", 0)
    artist, secret = guest("artist"), write(queue.folder / "private" / "secret.anim")
    (show / "link.anim").symlink_to(secret)
    (show / "door").symlink_to(secret.parent)
    texture = make_picture(secret.parent / "wood.png")
    node = "cube.active_material.node_tree.nodes.new('ShaderNodeTexImage')"
    use = f"{node}.image = bpy.data.images.load({str(texture)!r})"
    for fields in (
        {"file": str(secret)},
        {"file": "P:\\show\\..\\private\\secret.anim"},
        {"file": f"{show}/../private/secret.anim"},
        {"file": "P:\\show\\link.anim"},
        {"file": "P:\\show\\door\\secret.anim"},
        {"file": "D:\\on my laptop\\a.anim"},
        {"output": "P:\\show\\door\\new"},
        {"deliver": str(secret.parent)},
        {"file": str(make_scene(show / "shot.blend", 1, use))},
    ):
        with pytest.raises(PrioQError, match="Use a shared folder"):
            add(artist, **fields)
    with pytest.raises(PrioQError, match="missing"):
        add(artist, file="P:\\show\\missing.anim")
    assert queue.order() == []


def test_a_search_tells_a_guest_nothing_of_what_is_not_shared(queue, show, guest):
    queue.set("guest_gb", 0)
    artist, secret = guest("artist"), write(queue.folder / "private" / "secret.anim")
    write(show / "deep" / "b.anim")
    for name, target in (("door", secret.parent), ("link.anim", secret), ("no.anim", "/no/such")):
        (show / name).symlink_to(target)
    found = artist.send(protocol.Survey(["P:\\show"], "", recursive=True))
    assert found.paths == [str(show / "a.anim"), str(show / "deep" / "b.anim")]
    assert found.warnings == [
        "show: Passed over 3 links that leave the shared folders: door, link.anim, no.anim."
    ]
    for paths, output in ((["P:\\show\\door"], ""), (["P:\\show"], str(secret.parent))):
        with pytest.raises(PrioQError, match="Use a shared folder"):
            artist.send(protocol.Survey(paths, "", output=output))


def test_a_link_made_after_the_job_was_let_in_leads_nowhere(queue, show, guest):
    job = add(guest("artist"), output="P:\\show\\out", hold=True)
    (private := queue.folder / "private").mkdir()
    (show / "out").symlink_to(private)
    queue.client.send(protocol.Hold([job], False))
    assert "the host does not share" in queue.wait_for(job, "failed").error
    assert list(private.iterdir()) == []


def test_a_wrong_or_revoked_token_and_a_wrong_certificate_are_refused(queue, guest):
    viewer = guest("viewer")
    with pytest.raises(PrioQError, match="wrong, or the host has revoked"):
        visit(replace(viewer.invitation, token="0" * 32))
    with pytest.raises(PrioQError, match="certificate differs"):
        visit(replace(viewer.invitation, fingerprint="0" * 64))
    assert viewer.send(protocol.GetStatus()).visit.guest.name == "viewer"
    queue.cli("share", "revoke", "Viewer")
    for _ in ("its open connection", "a new one"):
        with pytest.raises(PrioQError, match="revoked"):
            viewer.send(protocol.GetStatus())


def test_junk_and_oversized_messages_end_only_their_own_connection(queue, guest):
    invitation = guest("viewer").invitation
    with socket.create_connection((invitation.host, invitation.port)) as plain:
        plain.sendall(b'{"protocol": 1, "token": "%s"}\n' % invitation.token.encode())
        with contextlib.suppress(ConnectionError):
            assert b"welcome" not in plain.makefile("rb").read()
    with visit(invitation) as connection, connection.makefile("rb") as answers:
        connection.sendall(b"\xff{nonsense\n")
        assert json.loads(answers.readline())["bad_input"]
        with pytest.raises(OSError):
            for _ in range(100):
                connection.sendall(b"x" * limits.GUEST_MESSAGE_BYTES)
    queue.wait_for(queue.add_command("true"), "done")


def test_a_guest_who_never_reads_is_cut_off(queue, guest):
    queue.client.add(*[JobRequest(command=["true"], name="n" * 500, hold=True)] * 2000)
    with visit(guest("viewer").invitation) as connection:
        connection.sendall(b'{"id": 1, "request": {"op": "list"}}\n' * 100)
        queue.wait_for(queue.add_command("true"), "done")
        eventually(lambda: not queue.client.send(protocol.GetSharing()).guests[0].connected)


def test_two_supervisors_moving_at_once_agree_and_tasks_start_in_that_order(queue, guest):
    queue.set("slots", 0)
    started = queue.folder / "started"
    ids = [queue.add_shell(f"echo $PRIOQ_JOB >> {started}") for _ in range(6)]
    clients = [guest("supervisor", name) for name in ("Layout", "Comp")]

    def shuffle(client, step):
        for turn in range(20):
            client.send(protocol.Move([ids[turn % 6]], ids[(turn * step + 1) % 6]))

    threads = [
        threading.Thread(target=shuffle, args=pair) for pair in zip(clients, (2, 5), strict=True)
    ]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    seen = [[job.id for job in client.send(protocol.ListJobs())] for client in clients]
    assert seen[0] == seen[1] == queue.order() != ids
    assert {change.who for change in queue.show(ids[0]).changes} >= {"Layout", "Comp"}
    queue.set("slots", 1)
    eventually(lambda: not queue.order())
    assert list(map(int, lines(started))) == seen[0]


def test_an_invitation_outlives_a_crash_of_the_queue(queue, guest):
    viewer = guest("viewer")
    killed = viewer.send(protocol.GetStatus()).pid
    psutil.Process(killed).kill()
    assert viewer.send(protocol.GetStatus()).pid != killed
