"""Changing the texts in a picture's header, and no other byte of it.

An image library would encode the pixels again, which is slow, and lossy for some formats.
"""

import struct
import zlib
from collections.abc import Callable

_PNG, _JPEG, _EXR = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"v/1\x01"
_JPEG_COMMENT, _JPEG_SCAN = 0xFE, 0xDA
_EXR_HAS_PARTS = 0x10

Change = Callable[[bytes, bytes], bytes]  # from a key and its text to the new text


def with_texts(data: bytes, change: Change, jpeg_prefix: bytes) -> bytes:
    """Of a PNG, JPEG or OpenEXR file. Raises `ValueError` if its header cannot be read."""
    try:
        if data.startswith(_PNG):
            return _png(data, change)
        if data.startswith(_JPEG):
            return _jpeg(data, change, jpeg_prefix)
        return _exr(data, change) if data.startswith(_EXR) else data
    except (struct.error, IndexError) as error:
        raise ValueError("its header is cut off") from error


def _png(data: bytes, change: Change) -> bytes:
    pieces, at = [_PNG], len(_PNG)
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunk, at = data[at : at + length + 12], at + length + 12
        if kind == b"tEXt":
            key, _, text = chunk[8:-4].partition(b"\0")
            body = kind + key + b"\0" + change(key, text)
            chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        pieces.append(chunk)
    return b"".join(pieces)


def _jpeg(data: bytes, change: Change, prefix: bytes) -> bytes:
    pieces, at = [_JPEG], len(_JPEG)
    while data[at + 1] != _JPEG_SCAN:
        kind, length = struct.unpack_from(">xBH", data, at)
        segment, at = data[at : at + length + 2], at + length + 2
        if kind == _JPEG_COMMENT and segment.startswith(prefix, 4):
            key, _, rest = segment[4 + len(prefix) :].partition(b":")
            text, end, _ = rest.partition(b"\0")
            body = prefix + key + b":" + change(key, text) + end
            segment = segment[:2] + struct.pack(">H", len(body) + 2) + body
        pieces.append(segment)
    return b"".join([*pieces, data[at:]])


def _exr(data: bytes, change: Change) -> bytes:
    header, at = bytearray(data[:8]), 8
    while True:
        while data[at]:
            end = data.index(0, data.index(0, at) + 1) + 1
            name, kind, _ = data[at:end].split(b"\0")
            (length,) = struct.unpack_from("<I", data, end)
            value = data[end + 4 : end + 4 + length]
            value = change(name, value) if kind == b"string" else value
            header += data[at:end] + struct.pack("<I", len(value)) + value
            at = end + 4 + length
        header, at = header + b"\0", at + 1
        if not data[5] & _EXR_HAS_PARTS:
            break
        if not data[at]:
            header, at = header + b"\0", at + 1
            break
    # The table of where each block of pixels lies comes next, and reaches up to the first block.
    moved_by, first_block = len(header) - at, len(data)
    while at < first_block:
        (offset,) = struct.unpack_from("<Q", data, at)
        header += struct.pack("<Q", offset + moved_by)
        first_block, at = min(first_block, offset), at + 8
    return bytes(header) + data[at:]
