"""The whole `prioq add` process in a plain install, beside a Python that does nothing.

It builds the wheel and installs it in a new environment: an editable install's import hook slows
both sides, and so hides the ratio. The queue is in the standard folders of a temporary HOME.
"""

import os
import shutil
import tempfile
import venv
from pathlib import Path
from statistics import median

from tests.benchmarks.bench import run, timed
from tests.support.media import make_video
from tests.support.real_queue import write
from tests.support.wheel import build_wheel

ROUNDS = 100
RECIPE = """
extensions = [".note"]
command = ["cp", "{file}", "{output}/{name}.out"]
outputs = ["{name}.out"]
"""


def install(folder):
    """Returns the folder of the new environment's programs."""
    venv.create(folder / "venv", with_pip=True, symlinks=True)
    run(folder / "venv/bin/pip", "install", "--quiet", "--compile", build_wheel(folder))
    return folder / "venv/bin"


def compare(name, jobs, programs, **options):
    """Times adding each job. The two programs take turns, so that noise falls on both alike."""
    add, python = (programs / "prioq", "add", "--hold"), (programs / "python", "-c", "pass")
    pairs = [(timed(run, *add, *job, **options), timed(run, *python, **options)) for job in jobs]
    ours, bare = (median(each) * 1000 for each in zip(*pairs, strict=True))
    print(f"{name}: {ours:.1f} ms, python -c pass {bare:.1f} ms: {ours / bare:.2f}x")


def copies(file):
    """A job for each round. With one file, each would only be merged into the first."""
    return [[shutil.copy(file, file.with_stem(f"take {number}"))] for number in range(ROUNDS)]


def measure(folder):
    programs = install(folder)
    left_out = ("PYTHON", "PRIOQ_", "XDG_", "DBUS_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    options = {"env": kept | {"HOME": str(folder)}, "cwd": folder}
    write(folder / ".config/PrioQ/recipes/note.toml", RECIPE)
    kinds = {
        "a command": [["--", "true"]] * ROUNDS,
        "a file for a TOML recipe": copies(write(folder / "a.note")),
        "a video, which the queue probes": copies(make_video(folder / "a.mp4")),
    }
    run(programs / "prioq", "service", "start", **options)
    try:
        for name, jobs in kinds.items():
            compare(name, jobs, programs, **options)
    finally:
        run(programs / "prioq", "service", "stop", **options)


def main():
    with tempfile.TemporaryDirectory(prefix="prioq-bench-") as folder:
        measure(Path(folder))


if __name__ == "__main__":
    main()
