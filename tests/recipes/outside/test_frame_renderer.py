"""What a package gets by naming a `FrameRecipe`, with a real queue and real workers."""

import ast
import json
import os
import sys
from pathlib import Path

import pytest

from prioq_gui import recipes
from prioq_gui.api import protocol
from prioq_gui.api.activity import describe_activity
from tests.support.media import frame_count, read_pixels
from tests.support.real_farm import RealFarm, attempts_of
from tests.support.real_queue import eventually, lines, stand_in, write

HERE = Path(__file__).parent
RECIPE = (HERE / "dots_recipe.py").read_text()


def install_dots(home, version):
    """Behind a wrapper script, and not on PATH."""
    script = f'"{sys.executable}" "{HERE / "dots.py"}" {version} "$@"'
    return stand_in(home / f"dots-{version}", "dots", script)


@pytest.fixture
def prioq(queue, installed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    program = installed("dots_recipe", RECIPE, "Dots")
    queue.cli("list", program=program)
    return program


def scene(queue, name, frames, **more):
    return write(queue.folder / f"{name}.dots", json.dumps({"frames": frames, **more}))


def activity(queue, job):
    return describe_activity(queue.show(job), queue.status())


def test_the_package_imports_only_public_names():
    imports = [node for node in ast.walk(ast.parse(RECIPE)) if isinstance(node, ast.ImportFrom)]
    assert {node.module for node in imports} == {"prioq_gui.recipes"}
    assert {name.name for node in imports for name in node.names} <= set(recipes.__all__)


def test_its_program_is_asked_for_found_checked_and_chosen(queue, prioq, tmp_path):
    shot = scene(queue, "a", 2)
    assert "Install Dots (dots.example)" in queue.cli("add", shot, status=1).stderr
    _, new = (install_dots(tmp_path / "user", version) for version in ("9.1", "10.0"))
    found = {each.name: each.detail for each in queue.client.send(protocol.Diagnose())}
    assert found["Dots"].startswith(f"10.0, {new}; also ")
    assert "not a Dots scene" in queue.cli("add", write(tmp_path / "b.dots"), status=2).stderr

    chosen = install_dots(tmp_path / "elsewhere", "3.2")
    queue.cli("config", "set", "dots", chosen.relative_to(tmp_path))
    queue.stop()
    assert f"dots = {chosen}" in queue.cli("config", "list", program=prioq).stdout
    assert queue.show(queue.add(shot, "--hold")).needs.programs == (("dots", "3"),)


def test_it_is_inspected_split_rendered_and_rides_a_built_in_route(queue, prioq, tmp_path):
    install_dots(tmp_path / "user", "1.0")
    added = queue.cli(
        "add", scene(queue, "a", 12), "--route", "dailies", "--set", "colours=red,blue"
    )
    for job, colour, channel in zip(added.stdout.split(), ("red", "blue"), (0, 2), strict=True):
        done = queue.wait_for(int(job), "done")
        assert (done.name, done.summary) == (f"a.dots ({colour})", "Dots · 12 frames")
        assert frame_count(done.outputs[-1]) == 12
        assert queue.client.send(protocol.GetPicture(done.id, 12))
        for frame in range(1, 13):
            pixels = read_pixels(tmp_path / "render" / f"a_{colour}.{frame:03}.png")
            assert pixels[0, 0, channel] == pytest.approx(10 * frame / 255)


def test_bad_frames_fail_alone_with_their_reasons(queue, prioq, tmp_path):
    install_dots(tmp_path / "user", "1.0")
    shot = scene(queue, "a", 7, faults={2: "cut", 4: "mark", 6: "exit"})
    failed = queue.wait_for(queue.add(shot, "--retries", 0), "failed")
    assert [attempt.error for attempt in attempts_of(failed) if attempt.error] == [
        "2.png is damaged or cut off.",
        "Frame 4 has the mark of a missing licence.",
        "dots ended with exit status 1. It said: Error: out of dots",
    ]
    assert failed.error.startswith("Frames 2-6x2 failed; the rest are done.")
    assert sorted(os.listdir(tmp_path / "render")) == [f"a_red.00{n}.png" for n in (1, 3, 5, 7)]


def test_it_shows_progress_has_a_lane_and_gives_way(queue, prioq, tmp_path):
    install_dots(tmp_path / "user", "1.0")
    slow = queue.add(scene(queue, "slow", 4, gates={2: "go", 3: "later"}))
    eventually(lambda: queue.show(slow).progress == 1.5 / 4)
    urgent = queue.add(scene(queue, "urgent", 1), "--priority", 9)
    assert activity(queue, urgent) == "Waiting for Dots"
    (tmp_path / "go").touch()
    queue.wait_for(urgent, "done")
    (tmp_path / "later").touch()
    done = queue.wait_for(slow, "done")
    assert [attempt.outcome for attempt in attempts_of(done)] == ["yielded", "done"]
    begun = lines(tmp_path / "rendered")
    # The renderer that gave way was stopped, though a wrapper had started it.
    assert begun[begun.index("urgent1") :] == ["urgent1", "slow3", "slow4"]
    assert begun.count("slow2") == 1


def test_a_task_goes_only_to_a_worker_with_the_same_series(queue, prioq, tmp_path):
    for home, version in (("user", "2.0"), ("old", "1.9"), ("right", "2.5")):
        install_dots(tmp_path / home, version)
    farm = RealFarm(queue)
    farm.join("old", program=prioq, HOME=str(tmp_path / "old"))
    assert "Dots 1.9" in farm.wait_for("old").has
    job = queue.add(scene(queue, "a", 3))
    assert activity(queue, job) == "No machine has Dots 2"
    farm.join("right", program=prioq, HOME=str(tmp_path / "right"))
    assert {each.machine for each in attempts_of(queue.wait_for(job, "done"))} == {"right"}


def test_the_manual_s_renderer_works_with_the_real_povray(queue, installed, tmp_path):
    manual = (HERE.parents[2] / "docs" / "recipes.md").read_text()
    code = manual.split("```python\n")[2].partition("```")[0]
    queue.cli("list", program=installed("turning", code, "Turntable"))
    text = (
        "// frames 2\n#version 3.7; global_settings {assumed_gamma srgb} background {srgb clock/5}"
    )
    done = queue.wait_for(queue.add(write(tmp_path / "a shot.turn", text)), "done")
    greys = [read_pixels(path)[0, 0, 0] for path in done.outputs]
    assert greys == pytest.approx([0.2, 0.4], abs=0.01)
