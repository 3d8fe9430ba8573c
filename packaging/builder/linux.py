"""The .deb and the portable archive."""

import gzip
import hashlib
import os
import platform
import re
import shutil
import time
from calendar import timegm
from email.utils import formatdate
from pathlib import Path
from string import Template

from PyInstaller.depend.bindepend import resolve_library_path

from builder import icons, licences
from builder.plan import PACKAGING, ROOT, Plan, ask, run

_FILES = PACKAGING / "linux"
_ICON_SIZES = (16, 24, 32, 48, 64, 128, 256)
# The format demands an address. This one is in a domain reserved for names that do not exist.
_MAINTAINER = "PrioQ <nobody@prioq.invalid>"
# Qt needs these, and many distributions do not install them unasked.
_RARE_LIBRARIES = ("cursor.so.0", "icccm.so.4", "image.so.0", "keysyms.so.1", "render-util.so.0")


def build_deb(plan: Plan) -> Path:
    root = plan.scratch("deb")
    shutil.copytree(plan.application, root / "usr/lib/prioq/package", symlinks=True)
    (root / "usr/bin").mkdir()
    (root / "usr/bin/prioq").symlink_to("../lib/prioq/current/prioq")
    _add_desktop_files(plan, root / "usr/share")
    _add_documents(plan, root / "usr/share")
    _settle_modes(root)
    files = sorted(file for file in root.rglob("*") if file.is_file() and not file.is_symlink())
    architecture, version = ask("dpkg", "--print-architecture").strip(), _debian_version(plan)
    control = Template((_FILES / "control").read_text()).substitute(
        version=version,
        architecture=architecture,
        maintainer=_MAINTAINER,
        size=sum(-(-file.stat().st_size // 1024) for file in files),
        glibc=_glibc_needed(files),
    )
    control = control.replace(",\n ", ", ")  # only a source package may fold Depends
    sums = (f"{hashlib.md5(f.read_bytes()).hexdigest()}  {f.relative_to(root)}\n" for f in files)
    _write(root / "DEBIAN/control", control.encode())
    _write(root / "DEBIAN/md5sums", "".join(sums).encode())
    for script in ("postinst", "prerm", "postrm"):
        _write(root / "DEBIAN" / script, (_FILES / script).read_bytes()).chmod(0o755)
    (root / "DEBIAN").chmod(0o755)
    deb = plan.dist / f"prioq_{version}_{architecture}.deb"
    ask("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, deb)
    return deb


def build_archive(plan: Plan) -> Path:
    folder = shutil.copytree(plan.application, plan.scratch("archive") / "prioq", symlinks=True)
    names = (f"libxcb-{name}" for name in (*_RARE_LIBRARIES, "util.so.1"))
    libraries = {name: Path(resolve_library_path(name) or name) for name in names}
    for name, library in libraries.items():
        shutil.copy(library, folder / plan.build_name / name)
    with (folder / plan.build_name / "licences.txt").open("a", encoding="utf-8") as file:
        file.write(licences.as_text(licences.of_system_libraries(libraries.values())))
    _add_desktop_files(plan, folder / "share")
    shutil.copy(_FILES / "add-to-menu.sh", folder)
    _settle_modes(folder)
    archive = plan.dist / f"prioq-{plan.version}-linux-{platform.machine()}.tar.xz"
    options = ("--owner=0", "--group=0", "--sort=name", "--use-compress-program=xz -T0")
    run("tar", *options, "--create", "--file", archive, "--directory", folder.parent, "prioq")
    return archive


def _debian_version(plan: Plan) -> str:
    """The version in Debian's form, where a tilde sorts a trial version before its release."""
    return re.sub(r"\.?(a|b|rc|dev)", r"~\1", plan.version)


def _add_desktop_files(plan: Plan, share: Path) -> None:
    _write(share / "applications/prioq.desktop", (_FILES / "prioq.desktop").read_bytes())
    date = time.strftime("%Y-%m-%d", plan.moment)
    metainfo = Template((_FILES / "metainfo.xml").read_text())
    text = metainfo.substitute(version=_debian_version(plan), date=date)
    _write(share / "metainfo/invalid.prioq.PrioQ.metainfo.xml", text.encode())
    _write(share / "icons/hicolor/scalable/apps/prioq.svg", icons.SVG.read_bytes())
    for size in _ICON_SIZES:
        _write(share / f"icons/hicolor/{size}x{size}/apps/prioq.png", icons.png(size))


def _add_documents(plan: Plan, share: Path) -> None:
    version, date = _debian_version(plan), formatdate(timegm(plan.moment)).replace("-0000", "+0000")
    entry = f"prioq ({version}) stable; urgency=medium\n\n  * PrioQ {plan.version}.\n\n"
    entry += f" -- {_MAINTAINER}  {date}\n"
    _write(share / "doc/prioq/changelog.gz", gzip.compress(entry.encode(), mtime=0))
    manual = gzip.compress((_FILES / "prioq.1").read_bytes(), mtime=0)
    _write(share / "man/man1/prioq.1.gz", manual)
    others = "\nThe licences of the libraries that come with PrioQ are in licences.txt, here.\n"
    _write(share / "doc/prioq/copyright", (ROOT / "LICENSE").read_bytes() + others.encode())
    notice = f"../../../lib/prioq/package/{plan.build_name}/licences.txt"
    (share / "doc/prioq/licences.txt").symlink_to(notice)
    shutil.copytree(ROOT / "docs", share / "doc/prioq/manual")
    _write(share / "lintian/overrides/prioq", (_FILES / "lintian-overrides").read_bytes())


def _settle_modes(root: Path) -> None:
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            runs = path.is_dir() or path.name in ("prioq", "add-to-menu.sh")
            runs &= path.is_dir() or os.access(path, os.X_OK)
            path.chmod(0o755 if runs else 0o644)


def _glibc_needed(files: list[Path]) -> str:
    binaries = [file for file in files if re.search(r"\.so(\.|$)|/package/prioq$", str(file))]
    needs = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", ask("readelf", "--version-info", *binaries))
    return ".".join(max(needs, key=lambda need: (int(need[0]), int(need[1]))))


def _write(path: Path, data: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o644)
    return path
