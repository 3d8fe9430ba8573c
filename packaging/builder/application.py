"""Freezes PrioQ into a folder that needs no Python: the window, the command and the queue."""

import shutil
import sys
from pathlib import Path
from typing import Any

import PyInstaller.__main__
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.utils.hooks import copy_metadata

from builder import contents, icons, licences, macos, windows
from builder.plan import PACKAGING, ROOT, Plan

_plan: Plan  # PyInstaller takes only a spec file, and ours calls back to `describe`


def build(plan: Plan) -> Path:
    global _plan
    _plan = plan
    spec = plan.scratch("spec") / "prioq.spec"
    spec.write_text("import builder.application\nbuilder.application.describe()\n")
    folders = ["--workpath", str(plan.scratch("frozen")), "--distpath", str(plan.dist)]
    PyInstaller.__main__.run([str(spec), *folders, "--noconfirm", "--log-level", "ERROR"])
    if sys.platform == "darwin":
        shutil.rmtree(plan.dist / "prioq")  # the app holds a copy
    return plan.application


def describe() -> None:
    plan = _plan
    source = _stage(plan)
    package = source / "prioq_gui"
    resources = [file for file in (package / "resources").glob("*/**/*") if file.is_file()]
    found = Analysis(
        [str(source / "entry.py")],
        pathex=[str(source)],
        hiddenimports=[*_modules_in(package), *contents.FOUND_BY_NAME],
        datas=[
            *((str(file), str(file.parent.relative_to(source))) for file in resources),
            *(each for name in contents.READ_THEIR_METADATA for each in copy_metadata(name)),
        ],
        excludes=contents.LEFT_OUT,
        # Modules are files in the build's own folder, not inside the program, which an upgrade
        # replaces while older processes are still importing.
        noarchive=True,
    )
    # Leave out PyInstaller's start-up hooks, which would load Qt into every command and put its
    # paths in the environment.
    scripts = [script for script in found.scripts if script[0] == "entry"]
    files = contents.choose([*found.binaries, *found.datas])
    names, libraries = [name for name, _, _ in files], contents.system_libraries(files)
    notice = licences.write(plan.work / "licences.txt", names, libraries)
    files = contents.stripped(files, plan.scratch("stripped"))
    files.append((notice.name, str(notice), "DATA"))
    modules = PYZ(found.pure)
    modules.dependencies = contents.stripped(modules.dependencies, plan.scratch("stripped-first"))
    collected = COLLECT(*_programs(plan, modules, scripts), files, name="prioq")
    if sys.platform == "darwin":
        BUNDLE(
            collected,
            name=plan.application.name,
            icon=str(icons.write_icns(plan.work / "prioq.icns")),
            bundle_identifier=macos.IDENTIFIER,
            info_plist=macos.info(plan.version),
        )


def _programs(plan: Plan, modules: PYZ, scripts: list[Any]) -> list[EXE]:
    options: dict[str, Any] = {"exclude_binaries": True, "contents_directory": plan.build_name}
    if sys.platform == "win32":
        options["icon"] = str(icons.write_ico(plan.work / "prioq.ico"))
        options["version"] = windows.version_resource(plan.version)
    elif sys.platform == "darwin":
        options |= macos.signing()
    command = EXE(modules, scripts, name="prioq", **options)
    if sys.platform == "linux":
        return [command]
    return [EXE(modules, scripts, name="prioq-window", console=False, **options), command]


def _stage(plan: Plan) -> Path:
    """Copy the package into a scratch folder, laid out as pip would install it."""
    source, leftovers = plan.scratch("source"), shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "prioq_gui", source / "prioq_gui", ignore=leftovers)
    shutil.copytree(ROOT / "resources", package / "resources", ignore=leftovers)
    with (package / "__init__.py").open("a", encoding="utf-8") as file:
        print(f"__version__ = {plan.version!r}", file=file)
    shutil.copytree(PACKAGING / "inside", source, ignore=leftovers, dirs_exist_ok=True)
    return source


def _modules_in(package: Path) -> list[str]:
    """Every module's name, since most are imported by name. Scripts for Blender are left out."""
    files = (file for file in package.rglob("*.py") if (file.parent / "__init__.py").exists())
    names = (".".join(file.relative_to(package.parent).with_suffix("").parts) for file in files)
    return sorted(name.removesuffix(".__init__") for name in names)
