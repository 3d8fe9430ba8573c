import contextlib
import json
import os
import shutil
import socket
import sqlite3
import stat
import threading

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import Client, JobRequest, PrioQError
from prioq_gui.common import limits


@pytest.fixture
def connect(queue):
    queue.status()
    endpoint = json.loads((queue.home / "endpoint.json").read_text())
    opened = []

    def connect(token=endpoint["token"]):
        connection = socket.create_connection(("127.0.0.1", endpoint["port"]))
        stream = connection.makefile("rwb", buffering=0)
        opened.extend([connection, stream])
        stream.write(json.dumps({"protocol": 1, "token": token}).encode() + b"\n")
        return connection, stream

    yield connect
    for end in opened:
        end.close()


def test_it_listens_on_loopback_only_and_its_files_are_private(queue):
    shutil.rmtree(queue.home)
    queue.add("--hold", "--", "true")
    addresses = {c.laddr.ip for c in psutil.Process(queue.pid()).net_connections("inet")}
    assert addresses == {"127.0.0.1"}
    for path in (queue.home, queue.home / "endpoint.json", *queue.home.glob("queue/*.qi")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_the_environment_reaches_no_listing_and_is_gone_once_done(queue):
    job = queue.add("--", "true", env=os.environ | {"API_KEY": "hunter2-hunter2"})
    queue.wait_for(job, "done")
    assert "hunter2" not in queue.cli("show", job, "--json").stdout
    queue.stop()
    files = [path for path in queue.home.rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix == ".qi"]
    with contextlib.closing(sqlite3.connect(queue.home / "history.db")) as history:
        assert not history.execute("SELECT * FROM environments").fetchall()
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_a_wrong_token_gets_nothing(queue, connect):
    _, stream = connect("é" * 64)
    assert json.loads(stream.readline())["type"] == "refusal"
    assert stream.readline() == b""


def test_malformed_requests_are_refused_on_a_connection_that_stays_open(queue, connect):
    connection, stream = connect()
    stream.readline()
    for junk in (
        b"nonsense",
        b"\xff\xfe",
        b'{"id": 1, "request": ' + b"[" * 100_000,
        b'{"id": 1, "request": {"op": "explode"}}',
        b'{"id": 1, "request": {"op": "show", "job": "one"}}',
        b'{"id": 1, "request": {"op": "show", "job": 18446744073709551615}}',
        b'{"id": 1, "request": {"op": "priority", "jobs": [1], "priority": "Max"}}',
    ):
        connection.sendall(junk + b"\n")
        assert json.loads(stream.readline())["bad_input"] is True
    stream.write(b'{"id": 9, "request": {"op": "status"}}\n')
    assert json.loads(stream.readline())["result"]["slots"] == 4


def test_an_oversized_message_ends_only_its_own_connection(queue, connect):
    connection, _ = connect()
    with pytest.raises(ConnectionError):
        for _ in range(3):
            connection.sendall(b"x" * limits.MESSAGE_BYTES)
    assert queue.status().jobs == 0


def test_a_client_that_never_reads_holds_nobody_up(queue, connect):
    _, stream = connect()
    stream.write(b'{"id": 1, "request": {"op": "subscribe"}}\n')
    queue.client.add(*[JobRequest(command=["true"], name="n" * 500, hold=True)] * 10_000)
    queue.wait_for(queue.add_command("true"), "done")


def test_updates_are_numbered_and_begin_with_every_job(queue):
    ids = queue.client.add(*[JobRequest(command=["true"], hold=True)] * 300)
    with Client(queue.home) as watcher:
        updates = watcher.updates()
        first, second = next(updates), next(updates)
        assert (first.number, first.more, second.number, second.more) == (1, True, 2, False)
        assert [job.id for job in first.jobs + second.jobs] == ids
        queue.client.send(protocol.Remove([ids[0]]))
        third = next(updates)
        assert (third.number, third.jobs, third.removed) == (3, [], [ids[0]])


def test_a_stranger_on_a_stale_port_is_sent_no_request(queue):
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as stranger:

        def pretend():
            with stranger.accept()[0] as connection, connection.makefile("rwb", 0) as stream:
                stream.readline()
                stream.write(b'{"type": "welcome", "protocol": 1, "proof": "guess"}\n')
                heard.append(stream.read())

        thread = threading.Thread(target=pretend)
        thread.start()
        endpoint = protocol.Endpoint(1, 1, stranger.getsockname()[1], "token", "proof")
        (queue.home / "endpoint.json").write_bytes(protocol.encode(endpoint))
        with pytest.raises(PrioQError, match="not running"):
            Client(queue.home, start=False).add(JobRequest(command=["true"]))
        thread.join()
    assert heard == [b""]
