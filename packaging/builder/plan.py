"""What is being built, and where."""

import os
import runpy
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent.parent
ROOT = PACKAGING.parent


def source_version() -> str:
    return str(runpy.run_path(str(ROOT / "prioq_gui" / "__init__.py"))["__version__"])


def _build_time() -> time.struct_time:
    return time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))


@dataclass(frozen=True)
class Plan:
    version: str
    work: Path
    dist: Path
    moment: time.struct_time = field(default_factory=_build_time)

    @property
    def build_name(self) -> str:
        """The name of this build's own folder, which keeps an upgrade off a running one's files."""
        return f"build-{self.version}-{time.strftime('%Y%m%d%H%M%S', self.moment)}"

    @property
    def application(self) -> Path:
        return self.dist / ("PrioQ.app" if sys.platform == "darwin" else "prioq")

    def scratch(self, name: str) -> Path:
        """Make an empty working folder of this name."""
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def ask(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
