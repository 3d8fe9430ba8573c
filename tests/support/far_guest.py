"""A guest whose folder the host cannot see, and who cannot see the host's. It needs root."""

import json
import os
import subprocess
from pathlib import Path

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from prioq_gui.client.invitations import join, parse_invitation
from prioq_gui.home import Home
from tests.support.link import Link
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
            env={"PATH": os.environ["PATH"]},  # so that it outlives `kill_everything`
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
