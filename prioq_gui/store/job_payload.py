"""A job as the payload of a .qi file: a line of JSON, then its compressed environment."""

import zlib
from functools import lru_cache

import msgspec
from msgspec import Raw, Struct

from prioq_gui.engine.errors import NewerFormatError
from prioq_gui.jobs.records import Job

FORMAT = 1
DamagedEnvironmentError = zlib.error


class _Envelope(Struct):
    format: int
    job: Raw


def pack_job(job: Job, packed_environment: bytes) -> bytes:
    envelope = _Envelope(FORMAT, Raw(msgspec.json.encode(job)))
    return msgspec.json.encode(envelope) + b"\n" + packed_environment


def unpack_job(payload: bytes) -> Job:
    envelope = msgspec.json.decode(payload.partition(b"\n")[0], type=_Envelope)
    if envelope.format > FORMAT:
        raise NewerFormatError("A job in the queue was added by a newer version of PrioQ.")
    return msgspec.json.decode(envelope.job, type=Job)


def packed_environment_of(payload: bytes) -> bytes:
    return payload.partition(b"\n")[2]


def pack_environment(environment: dict[str, str]) -> bytes:
    return zlib.compress(msgspec.json.encode(environment))


@lru_cache(maxsize=16)
def unpack_environment(packed: bytes) -> dict[str, str]:
    return msgspec.json.decode(zlib.decompress(packed), type=dict[str, str]) if packed else {}
