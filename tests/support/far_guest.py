"""A guest whose folder the host cannot see, and who cannot see the host's. It needs root."""

import contextlib
import json
import socket
import subprocess
import threading
from pathlib import Path

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from prioq_gui.client.invitations import join, parse_invitation
from prioq_gui.home import Home
from tests.support.real_queue import PRIOQ, RealQueue

_HIDING = 'for each; do mount -t tmpfs none "$each" || exit; done; echo ready; exec cat'


class FarGuest:
    """`folder` is the guest's name for their own disk, and `disk` is the test's way into it.

    `before` starts the guest elsewhere, as in a network namespace. `listen` is the host's address.
    `own` is the queue process on the guest's computer, which carries the files.
    """

    def __init__(self, host, name="Freelancer", before=(), listen="127.0.0.1:0", **rights):
        self.folder = host.folder / f"disk of {name}"
        self.folder.mkdir()
        self.own = RealQueue(host.folder / f"home of {name}", self.folder)
        self.own.home.mkdir(mode=0o700)
        guest = Guest(name=name, **{"role": "artist"} | rights)
        self.invitation = parse_invitation(host.client.send(protocol.Invite(guest, listen)))
        join(Home.inside(self.own.home), self.invitation)
        private = ["unshare", "--mount", "--propagation", "private"]
        self._holder = subprocess.Popen(
            [*before, *private, "sh", "-c", _HIDING, "sh", self.folder, host.home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"ready\n", "a mount namespace needs root"
        self.disk = Path(f"/proc/{self._holder.pid}/root{self.folder}")
        self.before = [
            *("nsenter", f"--target={self._holder.pid}", "--mount", "--net"),
            *("env", f"--chdir={self.folder}", f"PWD={self.folder}"),
            f"PRIOQ_HOME={self.own.home}",
        ]
        self._link = None

    def run(self, *command):
        """Any program, on the guest's computer."""
        done = subprocess.run([*self.before, *map(str, command)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def cli(self, *arguments, **options):
        return self.own.cli(*arguments, program=[*self.before, *PRIOQ], **options)

    def start(self, *arguments):
        """`prioq`, without waiting for it."""
        command = [*self.before, *PRIOQ, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def add(self, *arguments):
        return int(self.cli("add", *arguments).stdout)

    def show(self, job_id):
        return json.loads(self.cli("show", job_id, "--json").stdout)

    def through_a_link(self):
        """From now on the guest reaches the host by a `Link`, on the test's own network."""
        self._link = Link((self.invitation.host, self.invitation.port))
        invitation = msgspec.structs.replace(self.invitation, port=self._link.port)
        join(Home.inside(self.own.home), invitation)
        return self._link

    def close(self):
        self.own.kill_everything()
        self._holder.communicate()
        if self._link is not None:
            self._link.close()
        log = self.own.home / "logs" / "service.log"
        assert "Traceback" not in (log.read_text(errors="replace") if log.exists() else "")


class Link:
    """Passes connections on and counts their bytes, "up" to the host and "down" from it."""

    def __init__(self, target):
        self._target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes = {"up": 0, "down": 0}
        self.is_cut = False
        self._cut_at = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_after(self, count, way):
        self._cut_at = {way: self.bytes[way] + count}

    def mend(self):
        self._cut_at, self.is_cut = {}, False

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._pass, args=(far, near, "down"), daemon=True)
            back.start()
            self._pass(near, far, "up")
            back.join()

    def _pass(self, source, target, way):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self.is_cut:
                self.bytes[way] += len(data)
                target.sendall(data)
                self.is_cut |= self.bytes[way] >= self._cut_at.get(way, float("inf"))
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
