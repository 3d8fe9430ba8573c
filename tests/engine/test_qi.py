import zlib

import pytest

from prioq_gui.engine import StoredItem, qi


def record(number, data=b"payload"):
    return qi.Record(StoredItem(number, 200, (5, -1), data), revision=3)


def flips(content):
    for bit in range(8 * len(content)):
        changed = bytearray(content)
        changed[bit // 8] ^= 1 << bit % 8
        yield bytes(changed)


def test_the_documented_layout():
    body = bytes.fromhex(
        "50525149 01 0000000000000007 0000000000000003 c8 00000002 0000000000000002"
        "0000000000000005 ffffffffffffffff 6869"
    )
    content = body + zlib.crc32(body).to_bytes(4)
    assert qi.encode(record(7, b"hi")) == content
    assert qi.decode(content) == record(7, b"hi")


def test_every_truncation_and_bit_flip_is_damage():
    content = qi.encode(record(1))
    for broken in [*flips(content), *(content[:n] for n in range(len(content))), content + b"\0"]:
        with pytest.raises(qi.DamageError):
            qi.decode(broken)


def test_a_bit_flip_in_a_batch_is_reported_and_costs_at_most_one_record():
    # Each payload is itself a valid record, which must never be mistaken for an item.
    records = [record(n, qi.encode(record(99))) for n in range(3)]
    for broken in flips(qi.encode_batch(records)[0]):
        located, fault = qi.decode_batch(broken)
        assert fault and len(located) >= 2 and set(located.values()) <= set(records)


def test_a_truncated_batch_is_reported_and_keeps_its_whole_records():
    content, whole = qi.encode_batch([record(n) for n in range(3)])
    size = len(qi.encode(record(0)))
    for length in range(len(content)):
        located, fault = qi.decode_batch(content[:length])
        assert fault and located == {at: r for at, r in whole.items() if at + size <= length}
