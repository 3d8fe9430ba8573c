"""What each trivial command costs when all share one key, and when none has one: [COUNT...].

There is one slot, so that both kinds run one at a time. `prioq wait` follows every job meanwhile.
"""

import json
import sys

from tests.benchmarks.bench import fresh_queue, installed_prioq, run, timed


def milliseconds_each(count, **fields):
    with fresh_queue() as queue:
        queue.set("slots", 1)
        rows = (json.dumps({"command": ["true", str(n)], **fields}) for n in range(count))
        (shots := queue.folder / "list.jsonl").write_text("\n".join(rows))
        took = timed(run, *installed_prioq(), "add", "--from", shots)
        took += timed(run, *installed_prioq(), "wait")
        queue.client.close()
        assert [job.state for job in queue.jobs()] == ["done"] * count
        return 1000 * took / count


def main(*counts):
    for count in counts or (300, 3000):
        keyed, plain = milliseconds_each(count, key="k"), milliseconds_each(count)
        print(f"{count:,} jobs: {keyed:.2f} ms each with a key, and {plain:.2f} ms without")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
