import json
import time
from queue import Empty, Queue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.engine import GroupedQueue, NewerFormatError, QueryError
from prioq_gui.engine.grouped_core import GroupedCore


def signals(*values, **shared):
    return [{"val": value, **shared} for value in values]


def test_defaults():
    core = GroupedCore()
    core.start(0)
    assert core.process_signals(signals(*range(101))) == signals(0)
    assert (core.tick(0.9), core.tick(1), core.groups()) == ([], signals(1), [None])
    assert (core.tick(500), core.tick(500), core.next_time(500)) == (signals(2), [], 501)


def test_falsy_groups_can_be_named_alone():
    emitted = []
    queue = GroupedQueue(emitted.append, group_by="{{ $g }}")
    queue.emit()
    queue.process_signals(signals(1, 2, g=0) + signals(1, g="") + signals(1) + signals(3, g=[1]))
    assert queue.groups() == [0, "", None, (1,)]
    assert queue.view("$val == 1", group=None) == {None: signals(1)}
    assert queue.remove("{{ $val == 1 }}", group=0) == {0: signals(1, g=0)}
    assert queue.remove("True", group="") == {"": signals(1, g="")}
    assert queue.view(group="unknown") == queue.remove("$missing") == {}
    with pytest.raises(QueryError):
        queue.remove("$val = 1")
    queue.emit()
    queue.emit()
    assert emitted == [signals(2, g=0) + signals(1) + signals(3, g=[1])]


def test_interval_zero_emits_once_after_each_call():
    emitted = []
    queue = GroupedQueue(emitted.append, interval=0, reload=True)
    queue.process_signals(signals(1, 2))
    queue.process_signals(signals(3))
    assert emitted == [signals(1), signals(2)]


def test_an_equal_interval_restarts_the_timer():
    core = GroupedCore(interval=10)
    core.start(0)
    core.set_interval(10, now=7)
    assert core.next_time(7) == 17


def test_the_timer_follows_update_props_and_outlives_a_failure(caplog):
    emitted = Queue()
    queue = GroupedQueue(lambda batch: emitted.put(1 / batch[0]["val"]), interval=-1)
    queue.start()
    queue.process_signals(signals(0, 2))
    with pytest.raises(ValueError, match="capacity"):
        queue.update_props({"interval": 0.01, "capacity": 5})
    with pytest.raises(Empty):
        emitted.get(timeout=0.1)
    queue.update_props({"interval": 0.01})
    assert emitted.get(timeout=10) == 0.5 and "on_emit failed" in caplog.text
    queue.stop()
    queue.process_signals(signals(4))
    with pytest.raises(Empty):
        emitted.get(timeout=0.1)


def test_loading_restores_the_time_left_and_keeps_the_oldest():
    core, smaller = GroupedCore(interval=10), GroupedCore(interval=10, capacity=2)
    core.start(0)
    core.process_signals(signals(1, 2, 3))
    assert smaller.load(core.dump(now=7), now=1000) == signals(3)
    smaller.start(1000)
    assert (smaller.next_time(1000), smaller.view()) == (1003, {None: signals(1, 2)})


def test_stop_saves_and_start_restores_once(tmp_path):
    def make(**properties):
        return GroupedQueue(print, path=tmp_path / "state", interval=-1, **properties)

    queue = make()
    queue.start()
    queue.process_signals(signals(1))
    with pytest.raises(TypeError, match="JSON"):
        queue.process_signals(signals(object()))
    queue.stop()
    make().stop()
    for queue, expected in [(make(), {None: signals(1)}), (make(load_from_persistence=False), {})]:
        for _ in range(2):
            queue.start()
            assert queue.view() == expected
            queue.stop()


def test_backups_happen_while_running(tmp_path):
    path = tmp_path / "state"
    queue = GroupedQueue(print, path=path, backup_interval=0.01, interval=-1)
    queue.process_signals(signals(1))
    queue.start()
    deadline = time.monotonic() + 10
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert json.loads(path.read_text())["groups"] == [[None, signals(1)]]
    queue.stop()


def test_unreadable_saves_are_kept(tmp_path):
    path = tmp_path / "state"
    path.write_text('{"version": 2}')
    queue = GroupedQueue(print, path=path)
    for action in (queue.start, queue.stop):
        with pytest.raises(NewerFormatError):
            action()
    assert path.read_text() == '{"version": 2}'
    path.write_text("[1]")
    queue.start()
    queue.stop()
    assert (tmp_path / "state.damaged-1").read_text() == "[1]"


@pytest.mark.parametrize("bad", [{"capacity": 0}, {"chunk_size": 0}, {"interval": "1"}, {"x": 1}])
def test_bad_properties_are_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        GroupedQueue(print, **bad)


arrivals = st.tuples(st.sampled_from([0, "a", None]), st.sampled_from([None, 0, 1, [2]]))


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.one_of(arrivals, st.sampled_from(["emit", "restart"])), min_size=25),
    st.fixed_dictionaries(
        {"capacity": st.sampled_from([None, 2]), "reload": st.booleans(), "update": st.booleans()}
    ),
)
def test_the_core_agrees_with_lists(steps, options):
    def make():
        return GroupedCore(group_by="$g", uniqueness="$u", chunk_size=2, **options)

    core, model = make(), {}
    for number, step in enumerate(steps):
        if step == "emit":
            assert core.emit() == [signal for line in model.values() for signal in line[:2]]
            for line in model.values():
                line[:] = line[2:] + (line[:2] if options["reload"] else [])
        elif step == "restart":
            state, core = json.dumps(core.dump(0)), make()
            core.load(json.loads(state), 0)
        else:
            group, unique = step
            signal, line = {"g": group, "u": unique, "n": number}, model.setdefault(group, [])
            held = [other["u"] for other in line]
            if unique is None or unique not in held:
                line.append(signal)
            elif options["update"]:
                line[held.index(unique)] = signal
            dropped = [line.pop(0)] if len(line) > (options["capacity"] or 999) else []
            assert core.process_signals([signal]) == dropped
        assert core.view() == {group: line for group, line in model.items() if line}
        assert core.groups() == list(model)


def test_admitting_says_what_left_and_a_value_can_be_unique_across_groups():
    core = GroupedCore(
        group_by="$group", capacity=2, uniqueness="$val", update=True, unique_across_groups=True
    )
    (one, two, three), (again,) = signals(1, 2, 3, group="a"), signals(1, group="a", newer=True)
    (elsewhere,) = signals(2, group="b")
    assert [core.admit(each) for each in (one, two, again, three, elsewhere)] == [
        (None, None, None),
        (None, None, None),
        (one, None, None),
        (None, None, again),
        (None, two, None),
    ]
    assert (len(core), core.emit(), len(core)) == (2, [three, elsewhere], 0)
    assert core.admit(two) == (None, None, None)
