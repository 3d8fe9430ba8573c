from hypothesis import given, settings
from hypothesis import strategies as st

from prioq_gui.engine.keyed_core import KeyedCore


def take_all(core, now=0):
    return [entry.name for entry in iter(lambda: core.take(now), None)]


def test_a_heavy_entry_is_capped_and_not_starved():
    core = KeyedCore(4)
    core.adopt("running")
    core.add("heavy", None, 1, ["gpu"], weight=99)
    core.add("light", None, 2)
    assert (take_all(core), core.next_time(0)) == ([], None)
    core.finish("running")
    assert (take_all(core), core.pace.busy, core.lane("gpu").busy) == (["heavy"], 4, 1)
    core.pace.limit = 0
    core.finish("heavy")
    assert (take_all(core), core.pace.busy) == ([], 0)


def test_gaps_count_from_the_real_start():
    core = KeyedCore(None, gap=1)
    core.lane("upload").gap = 10
    for name in "ab":
        core.add(name, None, 0, ["upload"])
    assert take_all(core, 100) == ["a"]
    core.started(["upload"], 102)
    core.started(["upload"], 50)
    assert core.next_time(102) == 112
    core.add("c", None, 1)
    assert core.next_time(102) == 103
    assert [take_all(core, now) for now in (102, 103, 111, 112)] == [[], ["c"], [], ["b"]]


def test_entries_behind_a_full_lane_are_not_looked_at():
    compared = []

    class Rank(int):
        def __eq__(self, other):
            compared.append(self)
            return int(self) == int(other)

    core = KeyedCore(4)
    core.lane("blender").limit = 1
    core.adopt("running", ["blender"])
    for number in range(1000):
        core.add(number, None, Rank(number), ["blender"])
    core.add("free", None, Rank(5000))
    compared.clear()
    assert take_all(core) == ["free"] and len(compared) < 10


steps = st.tuples(
    st.sampled_from(["add", "add", "take", "take", "finish", "discard", "adopt"]),
    st.sampled_from("abcde"),
    st.integers(0, 2),
    st.sampled_from(["", "x", "y", "xy"]),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(steps, min_size=30))
def test_the_core_agrees_with_a_scan(steps):
    core, waiting, running = KeyedCore(3), {}, {}
    core.lane("x").limit = core.lane("y").limit = 1
    for now, (action, name, rank, lanes) in enumerate(steps):
        if action == "add":
            entry = waiting.setdefault(name, {"turn": (rank, now), "lanes": lanes, "data": []})
            entry["turn"] = min(entry["turn"], (rank, now))
            entry["data"].append(now)
            assert core.add(name, now, rank, lanes).data == entry["data"]
        elif action == "take":
            held = set("".join(running.values()))
            free = [n for n in waiting if n not in running and held.isdisjoint(waiting[n]["lanes"])]
            if free and len(running) < 3:
                first = min(free, key=lambda n: waiting[n]["turn"])
                assert (core.next_time(now), core.take(now).name) == (now, first)
                running[first] = waiting.pop(first)["lanes"]
            else:
                assert (core.next_time(now), core.take(now)) == (None, None)
        elif action == "finish":
            core.finish(name)
            running.pop(name, None)
        elif action == "discard":
            core.discard(name)
            waiting.pop(name, None)
        elif name not in running:
            core.adopt(name, lanes)
            running[name] = lanes
        assert core.pace.busy == len(running) and core.is_running(name) == (name in running)
        assert (core.waiting(name) is not None) == (name in waiting)


key_steps = st.tuples(
    st.sampled_from(["add", "add", "add", "take", "take", "finish", "discard", "release"]),
    st.sampled_from("abcdefg"),
    st.integers(0, 3),
    st.sampled_from(["", "", "x"]),
    st.sampled_from(["", "K", "K", "L", "KL", "LM"]),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(key_steps, min_size=60))
def test_keys_agree_with_a_scan(steps):
    core, waiting, running, holders = KeyedCore(3), {}, {}, {}
    core.lane("x").limit = 1
    for now, (action, name, rank, lanes, keys) in enumerate(steps):
        if action == "add":
            core.add(name, None, rank, lanes, keys=tuple(keys), owner=name)
            entry = waiting.setdefault(name, {"turn": (rank, now), "lanes": lanes, "keys": keys})
            entry["turn"] = min(entry["turn"], (rank, now))
        elif action == "take":
            free = [
                name
                for name, entry in waiting.items()
                if name not in running
                and not (entry["lanes"] and "x" in running.values())
                and all(holders.get(key, name) == name for key in entry["keys"])
            ]
            first = min(free, key=lambda name: waiting[name]["turn"], default=None)
            taken = core.take(now)
            assert (taken and taken.name) == (first if len(running) < 3 else None)
            if taken:
                running[first] = waiting.pop(first)["lanes"]
                for key in taken.keys:
                    assert core.hold(key, first) == (key not in holders)
                    holders[key] = first
        elif action == "finish":
            core.finish(name)
            running.pop(name, None)
        elif action == "discard":
            core.discard(name)
            waiting.pop(name, None)
        else:
            for key in [key for key in holders if key in keys]:
                assert not core.release(key, "a stranger")
                assert core.release(key, holders.pop(key))
