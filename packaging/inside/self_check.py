"""`prioq --self-check`: whether the packaged application holds all that it imports late."""

import importlib
import tempfile
from importlib import metadata
from pathlib import Path

import prioq_gui


def main() -> int:
    for check in (_modules, _pictures, _window, _keys, _farm):
        print(f"{check.__name__[1:]}: {check()}", flush=True)
    return 0


def _modules() -> int:
    package = Path(prioq_gui.__file__).parent
    files = (file.relative_to(package.parent).with_suffix("") for file in package.rglob("*.pyc"))
    names = (".".join(file.parts).removesuffix(".__init__") for file in files)
    return len([importlib.import_module(name) for name in names if "__pycache__" not in name])


def _pictures() -> str:
    import numpy as np

    from prioq_gui.recipes.media import pictures

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grey.exr")
        pictures.write_picture(path, np.full((2, 2, 3), 0.25, np.float32))
        pictures.read_picture(path)
    return "EXR"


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
