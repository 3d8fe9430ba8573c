import json
import os
import socket
import ssl
import subprocess
import sys

import psutil

from prioq_gui.api import protocol
from prioq_gui.client.invitations import parse_farm_invitation
from prioq_gui.service.farm.certificates import credentials_from
from prioq_gui.service.sharing.certificates import make_identity
from tests.support.real_farm import attempts_of
from tests.support.real_queue import eventually, write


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


def test_nothing_of_the_farm_answers_without_a_member_s_certificate(queue, farm, tmp_path):
    worker = psutil.Process(farm.join("member").pid)
    forged = farm.join("forged", invitation=farm.invitation[:-8] + "0" * 8)
    farm.wait_for("member")
    assert forged.wait() == 1
    assert "does not accept this invitation" in farm.said("forged")

    ours = credentials_from(parse_farm_invitation(farm.invitation).secret)
    member = write(tmp_path / "member.pem", ours.key + ours.cert)
    stranger = write(tmp_path / "stranger.pem", "".join(make_identity("PrioQ farm")))
    [endpoint] = (
        file
        for file in queue.home.glob("workers/*/endpoint.json")
        if json.loads(file.read_text())["pid"] == worker.pid
    )
    assert endpoint.stat().st_mode & 0o077 == 0
    relay = json.loads(endpoint.read_text())
    assert b"welcome" in greeting_from(relay["port"], relay["token"])
    assert greeting_from(relay["port"], "0" * 64) == b""
    for process in (farm.bridge(), worker):
        doors = [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
        [door] = [each for each in doors if each != ("127.0.0.1", relay["port"])]
        assert door.ip == "127.0.0.1"
        assert hears_from(door.port, member)
        assert not hears_from(door.port)
        assert not hears_from(door.port, stranger)
    assert list(farm.machines()) == ["member"]
    assert (queue.home / "farm.json").stat().st_mode & 0o077 == 0

    assert queue.cli("farm", "start").stdout.strip() == farm.invitation
    assert queue.cli("farm", "start", "--renew").stdout.strip() != farm.invitation
    assert farm.workers["member"].wait() == 1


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
