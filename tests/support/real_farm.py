"""Real worker processes for a real queue, and links to them that a test can cut."""

import contextlib
import os
import shlex
import subprocess

import psutil
import pytest
from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.client.invitations import parse_farm_invitation
from tests.support.link import Link
from tests.support.real_queue import PRIOQ, eventually


class RealFarm:
    def __init__(self, queue, listen="127.0.0.1:0"):
        self.queue = queue
        queue.set("slots", 0)
        self.invitation = queue.client.send(protocol.StartFarm(listen))
        self.workers = {}

    def join(self, name, *arguments, invitation=None, before=(), program=PRIOQ, **variables):
        """Its tasks see the name as $WORKER."""
        command = [*before, *program, "worker", invitation or self.invitation, "--name", name]
        with (self.queue.folder / f"{name}.said").open("ab") as said:
            self.workers[name] = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdout=said,
                stderr=said,
                env=os.environ | {"WORKER": name} | variables,
            )
        return self.workers[name]

    def said(self, name):
        text = (self.queue.folder / f"{name}.said").read_text()
        assert "Traceback" not in text
        return text

    def machines(self):
        return {each.name: each for each in self.queue.status().machines if each.name}

    def wait_for(self, name, *states):
        def reached():
            machine = self.machines().get(name)
            return machine and machine.state in (states or ("idle", "working")) and machine

        return eventually(reached)

    def tasks_of(self, name):
        """Every process of that worker's attempts."""
        found = []
        for process in self.queue.processes():
            with contextlib.suppress(psutil.Error):
                variables = process.environ()
                if variables.get("WORKER") == name and "PRIOQ_JOB" in variables:
                    found.append(process)
        return found

    def bridge(self):
        children = psutil.Process(self.queue.status().pid).children()
        return next(child for child in children if "--role=foreman" in child.cmdline())


def blind_to(*folders):
    """`before` for a program that finds these folders empty, as on another computer."""
    hide = "".join(f"mount -t tmpfs none {shlex.quote(str(each))} && " for each in folders)
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", hide + 'exec "$@"', "sh"]


def attempts_of(job):
    return [attempt for task in job.tasks for attempt in task.attempts]


class Relay(Link):
    """A worker's way to the scheduler."""

    before = ()

    def __init__(self, invitation):
        farm = parse_farm_invitation(invitation)
        super().__init__((farm.host, farm.port))
        self.invitation = replace(farm, host="127.0.0.1", port=self.port).text


class Cable:
    """A network namespace of its own for a worker. Cut, it goes silent. Needs root and `ip`."""

    def __init__(self, number=0):
        self._name = name = f"prioq{os.getpid()}-{number}"
        network = f"10.{231 + number}.{os.getpid() % 250}"
        self.host, self.before = f"{network}.1", ("ip", "netns", "exec", name)
        made = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
        if made.returncode:
            pytest.skip(f"making a network namespace needs root: {made.stderr.strip()}")
        _ip(f"link add {name} type veth peer name far netns {name}")
        _ip(f"address add {self.host}/24 dev {name}")
        _ip(f"link set {name} up")
        _ip(f"-n {name} address add {network}.2/24 dev far")
        _ip(f"-n {name} link set lo up")
        self.mend()

    def cut(self):
        _ip(f"-n {self._name} link set far down")

    def mend(self):
        _ip(f"-n {self._name} link set far up")
        _ip(f"-n {self._name} route replace default via {self.host}")

    def limit(self, megabits):
        """Of a second, towards the far end."""
        bucket = f"rate {megabits}mbit burst {max(megabits, 32)}k latency 50ms"
        subprocess.run(f"tc qdisc replace dev {self._name} root tbf {bucket}".split(), check=True)

    @property
    def bytes_sent(self):
        return psutil.net_io_counters(pernic=True)[self._name].bytes_sent

    def close(self):
        _ip(f"link delete {self._name}")
        _ip(f"netns delete {self._name}")


def _ip(line):
    subprocess.run(["ip", *line.split()], check=True)
