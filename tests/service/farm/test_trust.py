import asyncio
import contextlib
import json
import os
import pickle
import socket
import ssl
import subprocess
import sys

import msgspec
import psutil
import pytest
from distributed.comm.core import connect
from distributed.protocol.serialize import ToPickle
from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.reports import SECRET_VARIABLE
from prioq_gui.client.invitations import parse_farm_invitation
from prioq_gui.jobs.records import Passenger
from prioq_gui.jobs.task_messages import Failed, Made, Placing
from prioq_gui.service.farm import file_messages as files
from prioq_gui.service.farm.certificates import credentials_from
from prioq_gui.service.farm.channel import Dialler, Refused, RefusedError
from prioq_gui.service.farm.dask_setup import Security
from prioq_gui.service.farm.grants import Grant
from prioq_gui.service.farm.worker.dask_link import SCHEDULER, DaskLink
from prioq_gui.service.sharing.certificates import make_identity
from tests.support.media import make_scene, on_each_frame
from tests.support.real_farm import attempts_of, blind_to
from tests.support.real_queue import PRIOQ, eventually, write


def hears_from(port, pem=None):
    """Dask speaks first, to whoever it lets in."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if pem:
        context.load_cert_chain(pem)
    try:
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port))) as connection:
            return bool(connection.recv(1))
    except OSError:
        return False


def greeting_from(port, token):
    """What a worker's relay, which is for its own tasks, answers to this token."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(protocol.encode(protocol.Hello(1, token)))
        return connection.recv(4096)


def test_a_worker_opens_no_port_and_the_farm_s_one_needs_an_invitation(queue, farm, tmp_path):
    worker = psutil.Process(farm.join("member").pid)
    real = parse_farm_invitation(farm.invitation)
    for part in ("secret", "fingerprint"):
        farm.join(part, invitation=replace(real, **{part: "0" * 64}).text)
    farm.wait_for("member")
    for part in ("secret", "fingerprint"):
        assert farm.workers[part].wait() == 1
        assert "does not accept this invitation" in farm.said(part)

    [endpoint] = (
        file
        for file in queue.home.glob("workers/*/endpoint.json")
        if json.loads(file.read_text())["pid"] == worker.pid
    )
    assert endpoint.stat().st_mode & 0o077 == 0
    relay = json.loads(endpoint.read_text())
    assert b"welcome" in greeting_from(relay["port"], relay["token"])
    assert greeting_from(relay["port"], "0" * 64) == b""
    assert doors_of(worker) == [("127.0.0.1", relay["port"])]
    assert doors_of(farm.bridge()) == [("127.0.0.1", real.port)]
    stranger = write(tmp_path / "stranger.pem", "".join(make_identity("PrioQ farm")))
    assert not hears_from(real.port) and not hears_from(real.port, stranger)
    assert list(farm.machines()) == ["member"]
    assert (queue.home / "farm.json").stat().st_mode & 0o077 == 0


def doors_of(process):
    return [tuple(each.laddr) for each in process.net_connections() if each.status == "LISTEN"]


def test_removing_a_machine_locks_out_that_one_alone(queue, farm):
    def invite(name):
        return queue.cli("farm", "invite", "--name", name).stdout.splitlines()[-1]

    lost, kept = invite("lost laptop"), invite("desk")
    assert {each.state for each in farm.machines().values()} == {"away"}
    farm.join("lost", invitation=lost)
    farm.join("any name", invitation=kept)
    # As 0.1.0 printed it.
    farm.join(
        "common", invitation=replace(parse_farm_invitation(farm.invitation), fingerprint="").text
    )
    for name in ("lost-laptop", "desk", "common"):
        farm.wait_for(name)
    busy = queue.add_command("sleep", "1000", needs="desk")
    queue.wait_for(busy, "running")
    queue.cli("farm", "remove", "lost-laptop")
    assert farm.workers["lost"].wait() == 0
    assert farm.join("again", invitation=lost).wait() == 1
    assert "does not accept this invitation" in farm.said("again")

    assert queue.cli("farm", "start").stdout.strip() == farm.invitation
    assert queue.cli("farm", "start", "--renew").stdout.strip() != farm.invitation
    assert farm.workers["common"].wait() == 1
    farm.wait_for("desk")
    assert [each.outcome for each in attempts_of(queue.show(busy))] == [None]


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mknod, (self.path,)


def test_an_invitation_lets_nobody_hand_out_work(queue, farm, tmp_path):
    farm.join("member")
    farm.wait_for("member")
    invitation, ran = parse_farm_invitation(farm.invitation), tmp_path / "ran"
    call = {"op": "run", "function": pickle.dumps(Touch(ran))}
    messages = [
        call | {"op": "run_function"},
        {"op": "broadcast", "msg": call},
        {"op": "register-client", "client": "stranger", "versions": {}},
        {"op": "heartbeat_worker", "address": "tls://127.0.0.1:1", "metrics": ToPickle(Touch(ran))},
    ]

    async def as_a_worker(message):
        link = DaskLink(Dialler(invitation, "stranger"))
        await link.knock()
        return await answer_to(await connect(SCHEDULER), message)

    async def as_in_the_first_release(message):
        security = Security(credentials_from(invitation.secret)).get_connection_args("client")
        return await answer_to(await connect(f"tls://{invitation.address}", **security), message)

    for ask in (as_a_worker, as_in_the_first_release):
        answers = [asyncio.run(ask(each)) for each in messages]
        assert answers == [None, None, None, {"status": "missing"}]
    assert not ran.exists()

    line = f"{' '.join(PRIOQ)} add -- touch {ran}"
    assert "A task on a worker can only" in queue.wait_for(queue.add_shell(line), "failed").error


async def answer_to(comm, message):
    try:
        await comm.write(message)
        return await comm.read()
    except OSError:
        return None
    finally:
        comm.abort()


def test_a_machine_reaches_only_the_files_of_its_own_task(queue, farm, tmp_path):
    private = write(tmp_path / "show" / "budget.txt")
    scene = make_scene(tmp_path / "show" / "shot.blend", 1, on_each_frame("time.sleep(1000)"))
    farm.join("ws1", before=blind_to(scene.parent))
    job = queue.add(scene, "--set", "scripts=yes")
    secret = eventually(lambda: farm.tasks_of("ws1"))[0].environ()[SECRET_VARIABLE]
    [member] = json.loads((queue.home / "farm.json").read_text())["members"]

    def ask(request, computer=member["identity"]):
        dialler = Dialler(parse_farm_invitation(farm.invitation), computer)
        with contextlib.closing(dialler.dial("files")) as channel:
            channel.send(request)
            return channel.receive(files.Inputs | files.Part | files.From | Refused)

    def put(path, frame=1):
        file = Passenger(path=str(path), size=4, mtime_ns=0, frame=frame)
        return ask(files.Put(secret=secret, file=file, digest="0" * 64, time=0, after=0))

    [snapshot] = ask(files.ListInputs(secret)).files
    assert ask(files.Fetch(secret, [(snapshot.path, 0)])).size == scene.stat().st_size
    with pytest.raises(RefusedError, match="no such task"):
        ask(files.ListInputs(secret), "another")
    for path in (private, queue.home / "farm.json", f"{snapshot.path}/../budget.txt"):
        with pytest.raises(RefusedError, match="not a file of this task"):
            ask(files.Fetch(secret, [(str(path), 0)]))
    render = scene.parent / "render"
    assert put(render / "shot_0001.png") == files.From(0)
    for path in (scene, render / "shot_0002.png", render / "a.png", f"{render}/../shot_0001.png"):
        with pytest.raises(RefusedError, match="not among the outputs"):
            put(path)

    # Nor can it pass a file off as its output, to be given it at the next stop.
    grant = msgspec.json.decode(next(queue.home.glob("attempts/*.grant")).read_bytes(), type=Grant)
    for path in (private, render / "shot_0001.png"):
        made = Made(
            Passenger(path=str(path), size=4, mtime_ns=private.stat().st_mtime_ns, frame=1), 0
        )
        announced = set()
        grant.believed(Placing(made.passenger, 0), announced)
        assert isinstance(grant.believed(made, announced), Failed)
    assert queue.show(job).outputs == []


def test_dask_s_own_worker_without_a_certificate_is_refused(queue, farm):
    address = parse_farm_invitation(farm.invitation).address
    command = [sys.executable, "-m", "dask", "worker", f"tcp://{address}", "--host", "127.0.0.1"]
    command += ["--no-nanny", "--dashboard-address", "127.0.0.1:0", "--death-timeout", "8"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "Waiting to connect" in said and "Registered to" not in said
    assert farm.machines() == {}


def test_an_existing_cluster_is_used_by_address_and_certificates(queue, tmp_path):
    pems = {
        name: write(tmp_path / f"{name}.pem", text)
        for name, text in credentials_from("studio")._asdict().items()
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    dask = [sys.executable, "-m", "dask"]
    both = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    both += ["--tls-ca-file", pems["ca"], "--tls-cert", pems["cert"], "--tls-key", pems["key"]]
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    subprocess.Popen([*dask, "scheduler", "--protocol", "tls", "--port", str(port), *both], **quiet)
    own = ["--no-nanny", "--name", "node1", "--nthreads", "3", "--resources", "GPU=1"]
    variables = os.environ | {"PRIOQ_MAP": "/mnt/show=/mapped"}
    subprocess.Popen(
        [*dask, "worker", f"tls://127.0.0.1:{port}", *own, *both], env=variables, **quiet
    )
    queue.set("slots", 0)
    start = ["farm", "start", *(f"--{name}={path}" for name, path in pems.items()), "--scheduler"]
    assert "mutual TLS" in queue.cli(*start, f"tcp://127.0.0.1:{port}", status=2).stderr
    eventually(lambda: hears_from(port, write(tmp_path / "both.pem", both_of(pems))))
    assert queue.cli(*start, f"127.0.0.1:{port}").stdout == ""

    job = queue.add("--needs", "gpu", "--", "echo", "/mnt/show/a")
    assert attempts_of(queue.wait_for(job, "done"))[0].machine == "node1"
    assert queue.client.send(protocol.ReadLog(job, 1, 1)).text == "/mapped/a\n"
    assert queue.status().slots == 3


def both_of(pems):
    return pems["key"].read_text() + pems["cert"].read_text()


def test_a_farm_that_cannot_listen_says_why_and_stays_off(queue):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = queue.cli("farm", "start", "--listen", f"127.0.0.1:{port}", status=1).stderr
    assert f"another program has port {port}" in said
    assert not queue.client.send(protocol.GetFarm()).on
