"""Kills a working queue's processes at random, and checks that no promise was broken.

python -m tests.faults.torture --kills 1000 --seed 1
"""

import contextlib
import random
import subprocess
import time
from collections import Counter

import click
import psutil

from prioq_gui.api import protocol
from prioq_gui.api.reports import SECRET_VARIABLE
from prioq_gui.client import PrioQError
from tests.faults.runs import require, run_alone
from tests.faults.sabotage import PROJECT, WAYS, python_with
from tests.faults.torture_client import Customer, note
from tests.support.real_queue import eventually, write

_VICTIMS = {"queue": 6, "command": 4, "keeper": 3, "client": 4, "watchdog": 1, "everything": 2}
_CLIENTS = ("a", "b", "c")


def _kind_of(process):
    with contextlib.suppress(psutil.Error):
        line = " ".join(process.cmdline())
        if "PRIOQ_GO" in line or "--role=keeper" in line:
            return "keeper"
        marks = {"=service": "queue", "=watchdog": "watchdog", "torture_client": "client"}
        return next((kind for mark, kind in marks.items() if mark in line), "command")
    return None


class Torture:
    """PRIOQ_HOME must name the queue's home, since that is how its processes are known."""

    def __init__(self, queue, seed, sabotage=None):
        self.queue, self.folder, self.seed = queue, queue.folder, seed
        self.python = python_with(sabotage, self.folder / "python")
        self.clients = {}
        self.figures = Counter()
        self.events = write(self.folder / "events", "").open()
        self.ids, self.cut, self.ended, self.over, self.starts = {}, set(), {}, {}, []

    def run(self, kills):
        (self.folder / "locks").mkdir()
        write(self.queue.home / "settings.json", '{"low_priority": false, "notify": false}')
        chance, kinds = random.Random(self.seed), [*_VICTIMS]  # so a short run has every kind
        try:
            eventually(lambda: self._keep_going() or self.starts)
            for _ in range(kills):
                if not kinds:
                    kinds = chance.sample(
                        [*_VICTIMS], sum(_VICTIMS.values()), counts=_VICTIMS.values()
                    )
                self._kill(kinds.pop(), chance.random(), chance.expovariate(3))
            self._wind_down()
        finally:
            self.events.close()
            self.queue.client.close()
            self.queue.kill_everything()
            for client in self.clients.values():
                client.wait()
        return self.figures

    def _keep_going(self):
        self._read_events()
        for name in _CLIENTS:
            if name not in self.clients or self.clients[name].poll() is not None:
                arguments = ["tests.faults.torture_client", self.folder, name, str(self.seed)]
                self.clients[name] = subprocess.Popen([self.python, "-m", *arguments], cwd=PROJECT)

    def _kill(self, kind, which, pause):
        # Most kills wait for a queue that is at work again; the rest catch it as it starts.
        if which < 0.7:
            heard = self.figures["added"] + self.figures["moved"]
            eventually(
                lambda: self._keep_going() or self.figures["added"] + self.figures["moved"] > heard
            )
        time.sleep(pause)

        def strike():
            self._keep_going()
            found = [p for p in self.queue.processes() if kind in (_kind_of(p), "everything")]
            victims = (
                found if kind == "everything" else found[int(which * 1e6) % (len(found) or 1) :][:1]
            )
            return self._kill_at_once(victims)

        eventually(strike)
        self.figures[f"kills: {kind}"] += 1

    def _kill_at_once(self, victims):
        frozen = []
        for process in victims:
            with contextlib.suppress(psutil.Error):
                secret = process.environ().get(SECRET_VARIABLE)
                process.suspend()
                frozen.append(process)
                self.cut.add(secret)
        for process in frozen:
            with contextlib.suppress(psutil.Error):
                process.kill()
        return frozen

    def _read_events(self):
        for line in self.events:
            verb, name, *rest = line.split()
            require(verb != "fault", line.partition(" ")[2].strip())
            self.figures[verb] += verb != "added" or name not in self.ids
            if verb == "added":
                require(self.ids.setdefault(name, *rest) == rest[0], f"{name} was added twice")
            elif verb == "start":
                require(name not in self.over, f"{name} ran after it was {self.over.get(name)}")
                if attempt := self.ended.pop(name, None):
                    # Killed before its exit status was written, nobody can know that it was done.
                    require(attempt in self.cut, f"{name} had finished, and ran again")
                    self.figures["run again, killed at its very end"] += 1
                self.starts.append(name)
            elif verb == "end":
                self.ended[name] = rest[0]
            elif verb in ("done", "cancelled"):
                self.over[name] = verb

    def _wind_down(self):
        """What still waits must come through one more crash, and then run in its order."""
        queue = self.queue
        self._keep_going()
        (self.folder / "enough").touch()
        for client in self.clients.values():
            client.wait(170)
        self._read_events()
        queue.client.send(protocol.Pause())
        queue.set("slots", 1)
        eventually(lambda: not queue.status().busy)
        self._require_only("queue", "watchdog")
        queue.kill_everything()
        for name in _CLIENTS:
            customer = Customer(self.folder, name, self.seed)
            try:
                with customer.client:
                    customer.check([customer.state["jobs"]])
            except PrioQError as error:
                note(self.folder, "fault", error)
        self._read_events()
        waiting, self.starts = [job.name for job in queue.client.send(protocol.ListJobs())], []
        queue.client.send(protocol.Pause(False))
        eventually(lambda: not queue.status().jobs)
        self._read_events()
        require(self.starts == waiting, f"{waiting} ran as {self.starts}")
        self._check_history()
        queue.stop()
        self._require_only()

    def _check_history(self):
        jobs = self.queue.jobs()
        found = sorted((job.name, str(job.id)) for job in jobs)
        require(found == sorted(self.ids.items()), "the history is not the acknowledged jobs")
        for job in jobs:
            finished = job.state == "done" and job.name in self.ended
            cancelled = job.state == self.over.get(job.name) == "cancelled"
            require(finished or cancelled, f"{job.name} is {job.state}, which it should not be")
        require("Traceback" not in (self.queue.home / "logs/service.log").read_text(), "a crash")
        litter = [*self.queue.home.glob("queue/*.q?"), *self.queue.home.glob("**/damaged/*")]
        require(not litter, f"files are left: {litter}")

    def _require_only(self, *kinds):
        def strays():
            return Counter(filter(None, map(_kind_of, self.queue.processes()))) - Counter(kinds)

        with contextlib.suppress(AssertionError):
            eventually(lambda: not strays(), 20)
        require(not strays(), f"stray processes: {strays()}")


@click.command(help=__doc__)
@click.option("--kills", default=1000)
@click.option("--seed", default=1)
@click.option("--sabotage", type=click.Choice(list(WAYS)), help="Break the save in this way.")
def main(kills, seed, sabotage):
    with run_alone() as (queue, figures):
        torture = Torture(queue, seed, sabotage)
        torture.figures = figures
        torture.run(kills)


if __name__ == "__main__":
    main()
