import pytest

from tests.faults.runs import BrokenPromiseError
from tests.faults.torture import Torture


def test_every_promise_is_kept_through_each_kind_of_kill(queue):
    figures = Torture(queue, seed=1).run(kills=6)
    assert sum(name.startswith("kills") for name in figures) == 6
    assert figures["added"] and figures["end"]


@pytest.mark.parametrize("sabotage", ["late", "moves", "endings"])
def test_a_broken_save_is_caught(queue, sabotage):
    with pytest.raises(BrokenPromiseError):
        Torture(queue, seed=1, sabotage=sabotage).run(kills=40)
