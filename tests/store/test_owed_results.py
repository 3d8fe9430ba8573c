import contextlib

from prioq_gui.store.owed_results import Owed, OwedResults


def test_only_results_that_went_home_may_be_deleted_and_one_made_again_is_owed_again(tmp_path):
    first, second = (Owed(name, "guest", 1, 10, 100, True) for name in ("a", "b"))
    with contextlib.closing(OwedResults(tmp_path)) as results:
        results.add([first, second])
        results.settle(results.owed("guest", 0, 1), now=5)
        results.add([first, second])  # as after a restart

        assert results.totals() == {1: (1, 10)}
        assert [each.path for each in results.home_before(1e12)] == ["a"]
        assert results.find("another guest", 2) is None

        results.add([first._replace(mtime_ns=200)])
        assert [each.path for each in results.owed("guest", 0, 10)] == ["b", "a"]
        assert results.home_before(1e12) == results.at_home(["a", "b"]) == []
