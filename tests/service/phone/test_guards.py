import http.client
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

from prioq_gui.api import protocol
from prioq_gui.api.phone import GetPhone, RevokePhoneLink, StartPhone
from prioq_gui.client import JobRequest, PrioQError
from prioq_gui.service.phone.server import CONNECTIONS_PER_ADDRESS
from tests.support.real_queue import eventually, write


def start(queue, role="viewer", **choices):
    return queue.client.send(StartPhone(role, listen="127.0.0.1:0", **choices))


def fetch(link, path="", form=None, tls=None, **headers):
    """The status and the text. A form is sent as the page's own would be."""
    parts = urlsplit(link)
    connection = http.client.HTTPConnection(parts.netloc)
    if tls:
        connection = http.client.HTTPSConnection(parts.netloc, context=tls)
    headers = {"Origin": f"{parts.scheme}://{parts.netloc}"} | headers
    with closing(connection):
        body = form and urlencode(form)
        sent = {name: value for name, value in headers.items() if value}
        connection.request("POST" if form else "GET", parts.path + path, body, sent)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def connect(link):
    return socket.create_connection(("127.0.0.1", urlsplit(link).port))


def test_only_the_pages_own_requests_get_in_and_each_role_keeps_to_its_rules(queue):
    job = queue.add_command("echo", "--token", "hunter2abc", hold=True)
    boss, resume = start(queue, "supervisor"), {"job": job, "action": "resume"}
    for origin in ("http://other.test", "null", ""):
        assert fetch(boss, form=resume, Origin=origin)[0] == 403
    assert fetch(boss, Host="other.test")[0] == 421
    assert fetch(f"{boss[:-2]}x/")[0] == 403
    for path in (
        "../phone.json",
        "job/1/..%2f..%2fendpoint.json",
        "job.html",
        "job/9",
        "job/1/movie.mp4",
    ):
        assert fetch(boss, path)[0] == 404
    assert fetch(boss, form=resume | {"text": "x" * 70_000})[0] == 413
    own, other = start(queue, "artist"), start(queue, "artist", name="Lighting")
    for link, form, why in (
        (start(queue), resume, "you can only look"),
        (other, resume, "only your own"),
        (own, {"job": job, "action": "priority", "priority": 9}, "priorities up to 7"),
        (own, {"job": job, "action": "approve"}, "Only a supervisor"),
        (boss, {"job": job, "action": "remove"}, "cannot do that"),
    ):
        status, text = fetch(link, f"job/{job}", form)
        assert status == 409 and why in text and "hunter2" not in text
    assert "echo" not in fetch(boss, "?find=hunter2")[1]
    note = {"job": job, "action": "note", "text": "Twice", "key": "k"}
    assert [fetch(own, form=note)[0] for _ in range(2)] == [303, 303]
    assert queue.show(job).held and len(queue.show(job).notes) == 1


def test_a_link_outlasts_a_kill_until_it_is_revoked_and_is_never_stored(queue):
    def has_web_library():
        maps = psutil.Process(queue.status().pid).memory_maps()
        return any("aiohttp" in each.path for each in maps)

    assert not has_web_library()
    kept, ended = start(queue), start(queue, name="Lighting")
    queue.client.close()
    queue.kill_everything()
    eventually(lambda: queue.client.send(GetPhone()).address)
    assert has_web_library() and fetch(ended)[0] == 200
    with connect(kept) as junk:
        junk.sendall(f"GET {urlsplit(kept).path} JUNK\r\n\r\n".encode())
        assert b" 400 " in junk.recv(100)
    movie = write(queue.home / "jobs" / str(queue.add_command("true", hold=True)) / "preview.mp4")
    write(movie.with_suffix(".count"), "1")
    movie.write_bytes(bytes(size := 50_000_000))
    with connect(ended) as playing, playing.makefile("rb") as stream:
        path = f"{urlsplit(ended).path}job/1/movie.mp4"
        playing.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert b" 200 " in stream.readline()
        queue.client.send(RevokePhoneLink("lighting"))
        assert len(stream.read(size)) < size
    assert (fetch(ended)[0], fetch(kept)[0]) == (403, 200)
    stored = (queue.home / "phone.json").read_text() + (queue.home / "logs/service.log").read_text()
    assert kept.split("/")[3] not in stored
    queue.cli("phone", "stop")
    with pytest.raises(ConnectionRefusedError):
        connect(kept)
    assert fetch(start(queue).rsplit("/", 2)[0] + urlsplit(kept).path)[0] == 403


def test_rows_and_connections_are_bounded(queue):
    queue.client.send(protocol.Pause())
    queue.client.add(*(JobRequest(command=["true", str(n)], name=f"shot {n}") for n in range(2000)))
    link = start(queue)
    pages = [fetch(link, path)[1] for path in ("", "?show=waiting&page=40", "?find=SHOT+1999")]
    assert [text.count('class="name"') for text in pages] == [10, 50, 2]
    assert "shot 1999" in pages[1] and "2,000" in pages[0]
    with ExitStack() as held:
        for _ in range(CONNECTIONS_PER_ADDRESS):
            held.enter_context(connect(link))
        with pytest.raises(ConnectionError):
            fetch(link)


def test_the_studios_certificate_is_used_and_a_bad_one_changes_nothing(queue):
    cert, key = str(queue.folder / "cert.pem"), str(queue.folder / "key.pem")
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=studio"
    names = ["-addext", "subjectAltName=DNS:localhost", "-out", cert, "-keyout", key]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    plain = queue.cli("phone", "start", "--listen", "127.0.0.1:0")
    assert "not encrypted" in plain.stderr
    for files, why in (
        ((cert, ""), "PEM key"),
        ((key, key), "not a certificate"),
        ((f"{key}x", ""), "no file"),
    ):
        with pytest.raises(PrioQError, match=why):
            start(queue, certificate=files[0], key=files[1])
    assert fetch(plain.stdout.strip())[0] == 200
    secure = queue.cli("phone", "start", "--cert", "cert.pem", "--key", "key.pem")
    status, text = fetch(secure.stdout.strip(), tls=ssl.create_default_context(cafile=cert))
    assert status == 200 and "not encrypted" not in text + secure.stderr
    assert start(queue).startswith("https://localhost:")
    queue.stop()
    write(queue.folder / "cert.pem", "junk")
    assert "not served" in eventually(lambda: queue.status().notices)[0].text
