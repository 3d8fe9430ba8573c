import os

import pytest

from prioq_gui.engine import RecoverableQueue
from tests.faults.power_cuts import PowerCuts
from tests.faults.runs import BrokenPromiseError


def test_what_was_flushed_is_enough_at_every_moment(queue):
    # Slow steps let requests come between the end of a task and the step that saves it.
    figures = PowerCuts(queue, "slow_steps").run(["only what was flushed"])
    assert figures["cuts after SQLite's pwrite64"] and figures["cuts after another rename"]


@pytest.mark.parametrize("sabotage", ["flushes", "commits"])
def test_a_missing_flush_is_caught(queue, sabotage):
    with pytest.raises(BrokenPromiseError, match="only what was flushed left"):
        PowerCuts(queue, sabotage).run(["only what was flushed"])


def test_what_a_killed_process_left_unflushed_is_flushed_before_it_is_trusted(
    tmp_path, monkeypatch
):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    RecoverableQueue(None, tmp_path).close()
    assert flushed == [tmp_path.stat().st_ino]
