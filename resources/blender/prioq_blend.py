"""The paths of the libraries in a .blend file, read and changed without opening it."""

import ctypes
import gzip
import math
import re
import shutil
import struct
from collections.abc import Iterator
from typing import BinaryIO

_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_HEADER = re.compile(rb"BLENDER(?:17-01|([_-]))([vV])\d{3}")
_PATH_BYTES = 1024
_BLOCK_BYTES = 1 << 20


def is_compressed(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4).startswith((_GZIP, _ZSTANDARD))


def write_plain(path: str, target: str) -> None:
    """Writes an uncompressed copy."""
    with open(path, "rb") as file, open(target, "xb") as plain:
        start = file.peek(4)
        if start.startswith(_ZSTANDARD):
            _unpack_zstandard(file, plain)
        else:
            shutil.copyfileobj(gzip.GzipFile(fileobj=file) if start[:2] == _GZIP else file, plain)


def library_paths(path: str) -> dict[int, str]:
    """By where each stands in this uncompressed file. Nothing if it cannot be understood."""
    with open(path, "rb") as file:
        if not (header := _HEADER.match(file.read(17))):
            return {}
        order, pointer = "<" if header[2] == b"v" else ">", 4 if header[1] == b"_" else 8
        layout = f"{order}4si{pointer + 8}x" if header[1] else f"{order}4s12xq8x"
        file.seek(12 if header[1] else 17)
        starts, offset = [], None
        for code, start, size in _blocks(file, struct.Struct(layout)):
            if code == b"LI\0\0":
                starts.append(start)
            elif code == b"DNA1":
                offset = _offset_of_path(file.read(size), order, pointer)
        if offset is None:
            return {}
        found = {}
        for start in starts:
            typed = file.seek(start + offset) and file.read(_PATH_BYTES).partition(b"\0")[0]
            found[start + offset] = typed.decode(errors="surrogateescape")
        return found


def set_library_paths(path: str, paths: dict[int, str]) -> None:
    with open(path, "r+b") as file:
        for start, library in paths.items():
            if len(encoded := library.encode(errors="surrogateescape")) >= _PATH_BYTES:
                raise ValueError(library)
            file.seek(start)
            file.write(encoded + b"\0")


def _blocks(file: BinaryIO, head: struct.Struct) -> Iterator[tuple[bytes, int, int]]:
    """The code, start and size of each."""
    while len(read := file.read(head.size)) == head.size:
        (code, size), start = head.unpack(read), file.tell()
        if code == b"ENDB" or size < 0:
            return
        yield code, start, size
        file.seek(start + size)


def _offset_of_path(catalogue: bytes, order: str, pointer: int) -> int | None:
    """A file lists the names, the types, the types' sizes and the fields of all its structures."""
    at = 4

    def numbers(count: int, kind: str = "H") -> tuple[int, ...]:
        nonlocal at
        found = struct.unpack_from(f"{order}{count}{kind}", catalogue, at)
        at += count * struct.calcsize(order + kind)
        return found

    def pass_heading() -> None:
        nonlocal at
        at += -at % 4 + 4

    def texts() -> list[bytes]:
        nonlocal at
        pass_heading()
        (count,) = numbers(1, "I")
        found = catalogue[at:].split(b"\0", count)[:count]
        at += sum(map(len, found)) + count
        return found

    names, types = texts(), texts()
    pass_heading()
    sizes = numbers(len(types))
    pass_heading()
    for _ in range(*numbers(1, "I")):
        kind, count = numbers(2)
        fields, offset = numbers(2 * count), 0
        for at_field in range(0, 2 * count, 2) if types[kind] == b"Library" else ():
            size, name = sizes[fields[at_field]], names[fields[at_field + 1]]
            if name in (b"name[1024]", b"filepath[1024]"):  # the first, if it has both
                return offset
            length = math.prod(map(int, re.findall(rb"\[(\d+)]", name)))
            offset += (pointer if b"*" in name else size) * length
    return None


class _Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("done", ctypes.c_size_t))


def _unpack_zstandard(file: BinaryIO, plain: BinaryIO) -> None:
    try:
        import zstandard
    except ImportError:  # a Linux distribution's Blender, which has the C library loaded
        _unpack_with(ctypes.CDLL("libzstd.so.1"), file, plain)
    else:
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        shutil.copyfileobj(reader, plain)


def _unpack_with(library: ctypes.CDLL, file: BinaryIO, plain: BinaryIO) -> None:
    library.ZSTD_createDStream.restype = ctypes.c_void_p
    library.ZSTD_decompressStream.restype = ctypes.c_ssize_t  # so that its errors are negative
    stream = ctypes.c_void_p(library.ZSTD_createDStream())
    room = ctypes.create_string_buffer(_BLOCK_BYTES)
    try:
        while block := file.read(_BLOCK_BYTES):
            given, is_full = _Buffer(block, len(block)), False
            while given.done < given.size or is_full:
                made = _Buffer(ctypes.cast(room, ctypes.c_char_p), _BLOCK_BYTES)
                if library.ZSTD_decompressStream(stream, *map(ctypes.byref, (made, given))) < 0:
                    raise ValueError(file.name)
                plain.write(memoryview(room)[: made.done])
                is_full = made.done == made.size
    finally:
        library.ZSTD_freeDStream(stream)
