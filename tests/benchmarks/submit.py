"""Many jobs in one submit, and a restart with them, beside as many single SQLite commits."""

import contextlib
import sqlite3

from prioq_gui.api import protocol
from tests.benchmarks.bench import fresh_queue, installed_prioq, run, timed, wait_until_spread


def commit_one_by_one(path, count):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE jobs (a)")
        for number in range(count):
            db.execute("INSERT INTO jobs VALUES (?)", (f"echo {number}",))


def measure(count):
    with fresh_queue() as queue:
        queue.client.send(protocol.Pause())
        shots = queue.folder / "list.jsonl"
        shots.write_text("".join(f'{{"command": ["echo", "{n}"]}}\n' for n in range(count)))
        submit = timed(run, *installed_prioq(), "add", "--from", shots)
        wait_until_spread(queue)
        queue.client.close()
        queue.kill_everything()
        restart = timed(queue.status)
        assert queue.status().jobs == count
        return submit, restart


def main():
    with fresh_queue() as queue:
        print(f"10,000 commits: {timed(commit_one_by_one, queue.folder / 'peer.db', 10_000):.2f} s")
    few, many = measure(10_000), measure(100_000)
    for name, small, large in zip(("submit", "restart"), few, many, strict=True):
        print(f"{name}: 10,000 in {small:.2f} s, 100,000 in {large:.2f} s: {large / small:.1f}x")


if __name__ == "__main__":
    main()
