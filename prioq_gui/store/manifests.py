"""A parcel's list of files, and the name that it gives the parcel."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from prioq_gui.api.travel import Manifest, Stamp

FORMAT = 1
_SHARED = "shared"


def parcel_name(files: Mapping[str, str]) -> str:
    return hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()[:32]


def shared_mark(stamp: Stamp) -> str:
    """It stands for a digest, so each save of a shared file makes another parcel."""
    return f"{_SHARED} {stamp.size} {stamp.mtime_ns}"


def is_shared(content: str) -> bool:
    return content.startswith(_SHARED)


def encode_manifest(files: dict[str, str], base: Mapping[str, str] | None = None) -> bytes:
    """With a `base`, it names only what differs from that."""
    manifest = Manifest(format=FORMAT, files=files)
    if base:
        manifest.files = {path: each for path, each in files.items() if base.get(path) != each}
        manifest.base, manifest.without = parcel_name(base), sorted(base.keys() - files.keys())
    return msgspec.json.encode(manifest)


def read_manifest(path: Path) -> Manifest | None:
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return manifest if manifest.format == FORMAT else None
