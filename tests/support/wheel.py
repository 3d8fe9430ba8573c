"""Builds PrioQ's wheel, as `pip install .` would."""

import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def build_wheel(folder):
    """Returns the wheel's path. It is built from a copy, since setuptools reuses an old build/."""
    source = Path(folder, "source")
    for name in ("prioq_gui", "resources"):
        shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (PROJECT / "pyproject.toml", PROJECT / "README.md", *PROJECT.glob("LICEN[CS]E*")):
        shutil.copy(file, source)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    built = subprocess.run([*command, source], capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    (wheel,) = Path(folder).glob("*.whl")
    return wheel
