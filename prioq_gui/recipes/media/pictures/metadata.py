"""Changing the texts in a picture's header, and no other byte of it.

An image library would encode the pixels again, which is slow, and lossy for some formats.
"""

import struct
import zlib
from collections.abc import Mapping

_PNG, _JPEG, _EXR = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"v/1\x01"
_JPEG_COMMENT, _JPEG_SCAN = 0xFE, 0xDA
_EXR_HAS_PARTS = 0x10

_Texts = Mapping[bytes, bytes]


def with_texts(data: bytes, texts: Mapping[str, str], jpeg_prefix: str) -> bytes:
    """The file with these values for those of the keys that it has. Other formats have none.

    Raises `ValueError` if the header cannot be read.
    """
    encoded = {key.encode(): text.encode(errors="surrogateescape") for key, text in texts.items()}
    try:
        if data.startswith(_PNG):
            return _png(data, encoded)
        if data.startswith(_JPEG):
            return _jpeg(data, {jpeg_prefix.encode() + key: text for key, text in encoded.items()})
        return _exr(data, encoded) if data.startswith(_EXR) else data
    except (struct.error, IndexError) as error:
        raise ValueError("its header is cut off") from error


def _png(data: bytes, texts: _Texts) -> bytes:
    pieces, at = [_PNG], len(_PNG)
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunk, at = data[at : at + length + 12], at + length + 12
        if kind in (b"tEXt", b"zTXt", b"iTXt") and (key := chunk[8:].partition(b"\0")[0]) in texts:
            body = b"tEXt" + key + b"\0" + texts[key]
            chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        pieces.append(chunk)
    return b"".join(pieces)


def _jpeg(data: bytes, texts: _Texts) -> bytes:
    pieces, at = [_JPEG], len(_JPEG)
    while data[at + 1] != _JPEG_SCAN:
        kind, length = struct.unpack_from(">xBH", data, at)
        segment, at = data[at : at + length + 2], at + length + 2
        key = b":".join(segment[4:].split(b":")[:2])
        if kind == _JPEG_COMMENT and key in texts:
            body = key + b":" + texts[key] + (b"\0" if segment.endswith(b"\0") else b"")
            segment = segment[:2] + struct.pack(">H", len(body) + 2) + body
        pieces.append(segment)
    return b"".join([*pieces, data[at:]])


def _exr(data: bytes, texts: _Texts) -> bytes:
    header, at = bytearray(data[:8]), 8
    while True:
        while data[at]:
            end = data.index(0, data.index(0, at) + 1) + 1
            name, kind, _ = data[at:end].split(b"\0")
            (length,) = struct.unpack_from("<I", data, end)
            value = data[end + 4 : end + 4 + length]
            value = texts.get(name, value) if kind == b"string" else value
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
