"""A project's way to a worker, against rsync over the same link: [MEGABYTES MEGABITS FILES].

It needs root and rsync. With 0 megabits, the link is as fast as the processors.
"""

import contextlib
import os
import subprocess
import sys
import time

import psutil

from prioq_gui.api import protocol
from tests.benchmarks.bench import fresh_queue
from tests.support.far_project import MB, paint
from tests.support.media import make_scene
from tests.support.real_farm import Cable, RealFarm, blind_to
from tests.support.real_queue import eventually, write

_USE = """
for path in {paths!r}:
    node = bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(path)
"""


def with_rsync(cable, show):
    config = write(show.parent / "rsyncd.conf", f"uid = 0\n[show]\npath = {show}\n")
    serve = ["rsync", "--daemon", "--no-detach", f"--address={cable.host}", "--port=8730"]
    with subprocess.Popen([*serve, f"--config={config}"], stdin=subprocess.DEVNULL) as daemon:
        time.sleep(1)
        began, source = time.monotonic(), f"rsync://{cable.host}:8730/show/"
        subprocess.run([*cable.before, "rsync", "-a", source, show.parent / "copy"], check=True)
        daemon.terminate()
        return time.monotonic() - began


def peak_megabytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def main(megabytes=1000, megabits=1000, files=100):
    with fresh_queue() as queue, contextlib.closing(Cable()) as cable:
        show = queue.folder / "show"
        textures = [show / "textures" / f"{number}.png" for number in range(files)]
        for texture in textures:
            paint(texture, (0.5, 0.5, 0.5), megabytes * MB // files)
        scene = make_scene(show / "shot.blend", 1, _USE.format(paths=[*map(str, textures)]))
        os.sync()
        if megabits:
            cable.limit(megabits)
        theirs = with_rsync(cable, show)
        os.sync()
        farm = RealFarm(queue, f"{cable.host}:0")
        worker = farm.join("far", before=[*cable.before, *blind_to(show)])
        farm.wait_for("far")
        ends = {"bridge": farm.bridge(), "worker": psutil.Process(worker.pid)}
        before = {name: peak_megabytes(each) for name, each in ends.items()}

        job = queue.add(scene, "--hold")
        began = time.time()
        queue.client.send(protocol.Hold([job], False))
        # The worker writes the task's order once every file is checked and in its place.
        order = eventually(lambda: list(queue.home.glob("workers/*/attempts/*.order")), 600)[0]
        ours = order.stat().st_mtime - began
        queue.wait_for(job, "done")
        print(f"rsync {theirs:.2f} s, PrioQ {ours:.2f} s: {theirs / ours:.0%} of its speed")
        for name, each in ends.items():
            print(f"{name}: at most {before[name]:.0f} MB before, {peak_megabytes(each):.0f} after")

        paint(textures[0], (0.9, 0.1, 0.1), megabytes * MB // files)
        with scene.open("ab") as file:
            file.write(bytes(8))
        changed, sent = scene.stat().st_size + textures[0].stat().st_size, cable.bytes_sent
        queue.wait_for(queue.add(scene), "done")
        print(
            f"{changed:,} bytes changed; {(cable.bytes_sent - sent) / changed:.2%} of that was sent"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
