import contextlib
import os
import signal

import numpy as np
import pytest

from prioq_gui.api import protocol
from prioq_gui.client import JobRequest
from tests.support.media import frame_count, make_scene, on_each_frame, read_pixels, run_in_blender
from tests.support.real_farm import Cable, RealFarm, attempts_of
from tests.support.real_queue import eventually

FRAMES = 16


@pytest.mark.timeout(400)
def test_dailies_ride_through_a_killed_worker_a_cut_link_and_a_restart(queue, tmp_path):
    with contextlib.closing(Cable()) as link:
        ride(queue, RealFarm(queue, f"{link.host}:0"), link, tmp_path)


def ride(queue, farm, link, folder):
    farm.join("killed")
    farm.join("cut", before=link.before)
    farm.join("sound")
    # Each Blender makes one frame and then waits in its second, for as long as the test likes.
    mark, gate = f"'{folder}/at-' + os.environ.get('WORKER', '')", f"'{folder}/gate'"
    wait = (
        f"os.path.exists({mark}) and open({mark} + '-waiting', 'w') and "
        f"[time.sleep(0.05) for _ in iter(lambda: os.path.exists({gate}), True)]; open({mark}, 'w')"
    )
    scene = make_scene(folder / "show" / "shot.blend", FRAMES, on_each_frame(wait))
    for name in farm.workers:
        farm.wait_for(name)
    request = JobRequest(file=str(scene), route="dailies", settings={"scripts": True})
    [job] = queue.client.add(request)
    eventually(lambda: len(list(folder.glob("at-*-waiting"))) == 3)
    assert [machine.busy for machine in farm.machines().values()] == [1, 1, 1]
    render = folder / "show" / "render"
    eventually(lambda: len(list(render.glob("*.png"))) == 3)
    early = {path: path.stat().st_mtime_ns for path in render.glob("*.png")}
    steady = {process.pid for process in farm.tasks_of("sound")}

    farm.workers["killed"].kill()
    link.cut()
    for name in ("killed", "cut"):
        farm.wait_for(name, "away")
        eventually(lambda name=name: not farm.tasks_of(name))
    before = queue.status().pid
    os.kill(before, signal.SIGKILL)
    eventually(lambda: queue.status().pid != before)
    link.mend()
    farm.wait_for("sound")
    farm.wait_for("cut")
    assert {process.pid for process in farm.tasks_of("sound")} == steady
    (folder / "gate").touch()

    done = queue.wait_for(job, "done")
    assert {"killed", "cut"} == {a.machine for a in attempts_of(done) if a.outcome == "interrupted"}
    assert early.items() <= {path: path.stat().st_mtime_ns for path in render.iterdir()}.items()
    names = [f"shot_{frame:04}.png" for frame in range(1, FRAMES + 1)]
    assert sorted(path.name for path in render.iterdir() if path.suffix != ".mp4") == names
    bare = f"bpy.context.scene.render.filepath = '{folder}/bare/shot_'"
    run_in_blender(f"import bpy; {bare}; bpy.ops.render.render(animation=True)", file=scene)
    for name in names:
        assert np.array_equal(read_pixels(render / name), read_pixels(folder / "bare" / name))
    [delivered] = (folder / "show" / "dailies").rglob("*.mp4")
    assert frame_count(delivered) == FRAMES
    assert queue.client.send(protocol.GetPicture(job, FRAMES)).startswith(b"\xff\xd8")
    eventually(lambda: not list((folder / "show").rglob(".*")))
    assert farm.machines()["sound"].speed > 0
