"""One client of the torture run. It adds, moves and cancels its own jobs, and checks each answer.

It may be killed at any moment, so it writes down what it is about to ask. Its successor asks again.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.client import Client, JobRequest, PrioQError

_BACKLOG = 10

# The long sleep stands for a renderer's child: if it is ever left behind, it keeps the lock.
_COMMAND = """
exec 9> "locks/$0"
flock --nonblock 9 || echo "fault $0 ran twice at once" >> events
echo "start $0 $PRIOQ_REPORT_SECRET" >> events
sleep 3600 &
sleep "$1" || exit 1
kill -9 $!; wait
echo "end $0 $PRIOQ_REPORT_SECRET" >> events
"""


def note(folder, *words):
    """Appends are whole and in order, whichever process makes them."""
    with open(folder / "events", "a") as events:
        events.write(" ".join(map(str, words)) + "\n")


class Customer:
    def __init__(self, folder, name, seed):
        self.folder, self.name, self.seed = folder, name, seed
        self.client = Client(folder / "home")
        self.diary = folder / f"{name}.json"
        # The jobs are [id, priority, name], in the order that the queue should have them.
        self.state = {"turn": 0, "jobs": [], "asking": None}
        if self.diary.exists():
            self.state = json.loads(self.diary.read_text())

    def work(self):
        while self.state["asking"] or not (self.folder / "enough").exists():
            self.state["asking"] = self.state["asking"] or self._choose()
            self._write_down()
            verb, *arguments = self.state["asking"]
            possible = getattr(self, verb)(*arguments)
            self.state = {"turn": self.state["turn"] + 1, "asking": None}
            self.state["jobs"] = self.check(possible)
            self._write_down()
            time.sleep(0.1)

    def _write_down(self):
        self.diary.with_suffix(".new").write_text(json.dumps(self.state))
        os.replace(self.diary.with_suffix(".new"), self.diary)

    def _choose(self):
        turn, jobs = self.state["turn"], self.state["jobs"]
        chance = random.Random(f"{self.seed} {self.name} {turn}")
        if len(jobs) < 3 or (len(jobs) < _BACKLOG and chance.random() < 0.5):
            return "add", [
                (f"{self.name}.{turn}.{index}", chance.randint(4, 6), chance.uniform(0, 0.8))
                for index in range(chance.choice([1, 1, 3]))
            ]
        job, target = chance.sample(jobs, 2)
        if chance.random() < 0.15:
            return "cancel", job
        return "move", job, target, chance.choice(["before", "after"])

    # Each request returns the orders that the queue may have after it.

    def add(self, wanted):
        requests = [
            JobRequest(
                command=["sh", "-c", _COMMAND, name, f"{seconds:.2f}"],
                name=name,
                priority=priority,
                retries=100,
            )
            for name, priority, seconds in wanted
        ]
        add = protocol.Add(requests, wanted[0][0], str(self.folder), dict(os.environ))
        ids = self._send(add).ids
        new = [[job, each.priority, each.name] for job, each in zip(ids, requests, strict=True)]
        for job, _, name in new:
            note(self.folder, "added", name, job)
        return [sorted(self.state["jobs"] + new, key=lambda job: -job[1])]

    def cancel(self, job):
        self._send(protocol.Cancel([job[0]]))
        note(self.folder, "cancelled", job[2])
        return [[other for other in self.state["jobs"] if other != job]]

    def move(self, job, target, side):
        moved = [other for other in self.state["jobs"] if other != job]
        moved.insert(moved.index(target) + (side == "after"), [job[0], target[1], job[2]])
        try:
            self._send(protocol.Move([job[0]], target[0], side))
        except PrioQError as error:
            if "already ended" not in str(error):
                raise
            return [self.state["jobs"], moved]  # an earlier sending may have got through
        note(self.folder, "moved", job[2])
        return [moved]

    def check(self, possible):
        listed = sorted(self._send(protocol.ListJobs()), key=lambda job: (-job.priority, job.place))
        found = [[j.id, j.priority, j.name] for j in listed if j.name.startswith(f"{self.name}.")]
        left = {name for _, _, name in found}
        for job, _, name in possible[0]:
            if name not in left:
                shown = self._send(protocol.Show(job))
                if (shown.name, shown.state) != (name, "done"):
                    raise PrioQError(f"{name} is lost: job {job} is {shown.name}, {shown.state}")
                note(self.folder, "done", name)
        if found not in [[job for job in order if job[2] in left] for order in possible]:
            raise PrioQError(f"the order should be {possible[-1]}, but is {found}")
        return found

    def _send(self, request):
        while True:
            try:
                return self.client.send(request)
            except PrioQError as error:
                # Under so many kills a client may give up, and its user would try again.
                if not any(words in str(error) for words in ("keeps stopping", "as it starts")):
                    raise


if __name__ == "__main__":
    customer = Customer(Path(sys.argv[1]), *sys.argv[2:])
    try:
        customer.work()
    except Exception as error:
        note(customer.folder, "fault", f"{customer.name} found: {error!r}")
