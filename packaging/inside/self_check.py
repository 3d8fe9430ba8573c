"""`prioq --self-check`: whether the packaged application holds all that it imports late."""

import importlib
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import prioq_gui


def main() -> int:
    for check in (_modules, _pictures, _window, _sound, _keys, _farm, _phone):
        print(f"{check.__name__[1:]}: {check()}", flush=True)
    return 0


def _modules() -> int:
    package = Path(prioq_gui.__file__).parent
    files = (file.relative_to(package.parent).with_suffix("") for file in package.rglob("*.pyc"))
    names = (".".join(file.parts).removesuffix(".__init__") for file in files)
    held = [name for name in names if "__pycache__" not in name]
    for name in held:
        if sys.platform == "win32" or not name.endswith(".windows"):
            importlib.import_module(name)
    return len(held)


def _pictures() -> str:
    import numpy as np
    from PIL import Image

    from prioq_gui.recipes.media.colour import icc
    from prioq_gui.recipes.media.pictures.read import read_picture
    from prioq_gui.recipes.media.pictures.write import write_picture
    from prioq_gui.recipes.media.reading import Reading
    from prioq_gui.recipes.media.video.burn_in import undrawable

    with tempfile.TemporaryDirectory() as folder:
        exr, avif = Path(folder, "grey.exr"), Path(folder, "grey.avif")
        write_picture(exr, np.full((2, 2, 3), 0.25, np.float32))
        plain, aces = (read_picture(exr, Reading(view=view)) for view in ("standard", "aces"))
        if np.array_equal(plain.for_screen(), aces.for_screen()):
            raise SystemExit("OpenColorIO has no ACES view.")
        Image.new("RGB", (16, 16)).save(avif)
        icc.to_srgb(read_picture(avif).pixels, icc.lab_profile())
    if undrawable("a"):
        raise SystemExit("The burn-in's font does not load.")
    return "EXR, AVIF, OpenColorIO, ICC, a font"


def _window() -> str:
    from PySide6 import QtSvg  # noqa: F401
    from PySide6.QtGui import QImageReader
    from PySide6.QtWidgets import QApplication

    from prioq_gui import bundle

    QApplication.setLibraryPaths([bundle.qt_plugins()])
    formats = {bytes(name.data()).decode() for name in QImageReader.supportedImageFormats()}
    if missing := {"jpeg", "png", "svg"} - formats:
        raise SystemExit(f"Qt cannot read {', '.join(missing)}.")
    return "JPEG, PNG, SVG"


def _sound() -> str:
    import miniaudio

    with miniaudio.PlaybackDevice(backends=[miniaudio.Backend.NULL]):
        return f"miniaudio {miniaudio.lib_version()}"


def _keys() -> str:
    import ssl

    from cryptography.hazmat.primitives.asymmetric import ec

    return f"{ec.generate_private_key(ec.SECP256R1()).curve.name}, {ssl.OPENSSL_VERSION}"


def _farm() -> str:
    """Check that Dask imports and finds its settings, which are data files."""
    import dask.config
    import distributed  # noqa: F401

    dask.config.get("distributed.scheduler.worker-ttl")
    return f"Dask {metadata.version('distributed')}"


def _phone() -> str:
    """Check that the page's templates are there, and that a QR code can be drawn."""
    import io

    import aiohttp
    import jinja2
    import segno

    from prioq_gui.common.shipped import shipped

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(shipped("phone")))
    templates.get_template("refusal.html")
    segno.make_qr("PrioQ").save(io.BytesIO(), kind="png")
    return f"aiohttp {aiohttp.__version__}, {len(templates.list_templates())} files"
