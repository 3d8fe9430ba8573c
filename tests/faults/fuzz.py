"""Feeds every parser with damaged copies of good input. Each must answer or refuse, and quickly.

python -m tests.faults.fuzz --inputs 50000 --seed 1
"""

import contextlib
import io
import json
import math
import random
import re
import signal
import socket
import time
import zlib
from datetime import datetime

import click

from prioq_gui.api import protocol
from prioq_gui.api.farm import parse_map
from prioq_gui.api.reports import parse_report
from prioq_gui.api.shot_lists import read_list_from
from prioq_gui.client import JobRequest
from prioq_gui.client.invitations import parse_farm_invitation, parse_invitation
from prioq_gui.common import parsing, paths
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.common.hours import parse_hours
from prioq_gui.engine import Query, qi
from prioq_gui.engine.errors import NewerFormatError, QueryError
from prioq_gui.service.farm.worker.path_map import PathMap
from tests.faults.runs import BrokenPromiseError, require, run_alone

_REFUSALS = (BadInputError, QueryError, qi.DamageError, NewerFormatError)
_CPU_SECONDS = 2
_NUMBERS = ["0", "-1", "1e308", "1e999", "nan", "inf", "9" * 18, "9" * 30, "0001", "9999", "24"]
_LETTERS = "\0\t\r\n \"'\\/,;:.-_~$*%=#|()[]{}²٣İß\xa0\u2028\u2212\uffff😀"
_NOW = datetime(2030, 1, 31, 12)


def mutated(chance, examples):
    data = chance.choice(examples)
    for _ in range(chance.choice([1, 1, 1, 2, 2, 5])):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 1, 1, 2, 4, 12])
        match chance.randrange(13):
            case 0 | 1:
                new = b""
            case 2 | 3 | 4:
                new = chance.choice(_LETTERS).encode()
            case 5:
                new = chance.randbytes(1)
            case 6 | 7:
                new = chance.choice(examples)[chance.randrange(40) :][: chance.randrange(20)]
            case 8:  # long runs find what backtracks or recurses
                new = data[start:end] * chance.choice([2, 2, 30, 30, 450, 900, 5000])
            case 9:
                new = chance.choice(_LETTERS).encode() * chance.choice([2, 30, 450, 900, 20_000])
            case _:
                spans = [found.span() for found in re.finditer(rb"\d+", data[:2000])]
                start, end = chance.choice(spans or [(start, end)])
                new = chance.choice(_NUMBERS).encode()
        data = data[:start] + new + data[end:]
    return data


def with_odd_values(chance, examples):
    """Sound JSON, which gets past the decoder and reaches the code behind it."""

    def vary(value):
        match value:
            case _ if chance.random() < 0.7 and not isinstance(value, dict | list):
                return value
            case dict():
                return {key: each if key == "op" else vary(each) for key, each in value.items()}
            case list():
                return [vary(each) for each in value * chance.choice([0, 1, 1, 1, 2])]
            case bool():
                return not value
            case str():
                return mutated(chance, [value.encode()]).decode(errors="replace")
        return chance.choice([0, -1, 1, 2, 3, 4, 0.5, 1e308, 2**31, 2**63, -(2**63), 10**30, None])

    call = json.loads(chance.choice(examples))
    return json.dumps(call | {"request": vary(call["request"])}).encode()


def _as_text(data):
    return data.decode(errors="surrogateescape")  # as arguments on a command line arrive


# Each target parses, and checks what must hold of anything that it accepts.


def _item_file(data):
    with contextlib.suppress(*_REFUSALS):
        assert qi.encode(qi.decode(data)) == data
    resealed = data[:-4] + zlib.crc32(data[:-4]).to_bytes(4)  # to get past the checksum
    assert qi.encode(qi.decode(resealed)) == resealed


_RECORDS = [qi.Record(qi.StoredItem(n, 5, (n,) * n, b"PRQI job" * n), 7) for n in (1, 2, 3)]


def _batch_file(data):
    located, fault = qi.decode_batch(data)
    assert all(record.item in [each.item for each in _RECORDS] for record in located.values())
    if fault:
        raise qi.DamageError(fault)
    assert len(located) == len(_RECORDS)


def _report(data):
    if (report := parse_report(data)) is None:
        raise BadInputError
    assert report.percent is None or 0 <= report.percent <= 100


def _query(data):
    query = Query(_as_text(data))
    values = {"n": 3, "name": "sh010", "tags": ["a", 1]}
    assert query.matches(values) in (True, False)
    query.evaluate(values)


def _frames(data):
    frames = parse_frames(_as_text(data))
    assert len(set(frames)) == len(frames)
    assert len(frames) > 10_000 or parse_frames(format_frames(frames)) == frames


def _hours(data):
    hours = parse_hours(_as_text(data))
    assert parse_hours(str(hours)) == hours
    assert 0 <= hours.slots_at(_NOW.timestamp(), 4) <= 4
    assert (hours.next_change(_NOW.timestamp(), 4) or math.inf) > _NOW.timestamp()


def _invitation(data):
    parse = parse_farm_invitation if b"-farm" in data else parse_invitation
    invitation = parse(_as_text(data))
    assert invitation.host and parse(invitation.text) == invitation


def _path(data):
    path = paths.foreign_path(_as_text(data), "/mnt/show/shots")
    pairs = [("Z:", "/srv/z"), (r"\\nas\show", "/srv/z"), ("/mnt/show", "/srv/z")]
    if (translated := paths.translate(path, pairs)) is None:
        raise BadInputError
    assert f"{translated}/".startswith("/srv/z/") and ".." not in translated.split("/")


def _map(data):
    pair = parse_map(_as_text(data))
    assert all(map(paths.is_absolute, pair))
    mapping = PathMap([pair])
    assert len(mapping.command(["ls", f"--out={pair[0]}/a", *pair])) == 4


def _shot_list(data):
    shots = read_list_from(io.BytesIO(data), "shots.csv", "/no/such/folder")
    assert len(shots.jobs) == len(shots.origins) > 0
    protocol.encode(shots)


def _typed_value(data):
    text, answers = _as_text(data), 0
    for parse, is_sound in (
        (parsing.parse_priority, lambda priority: priority in range(11)),
        (parsing.parse_seconds, lambda seconds: 0 <= seconds < math.inf),
        (parsing.parse_interval, lambda seconds: -1 <= seconds < math.inf),
        (parsing.parse_switch, lambda switch: switch in (True, False)),
        (lambda text: parsing.parse_limit(text, "It"), lambda limit: limit is None or limit >= 0),
        (lambda text: parsing.parse_due(text, _NOW), lambda due: due.tzinfo),
    ):
        with contextlib.suppress(BadInputError):
            assert is_sound(parse(text))
            answers += 1
    if not answers:
        raise BadInputError


def _split(examples):
    return examples.encode().split(b" | ")


PARSERS = {
    ".qi files": (_item_file, [qi.encode(record) for record in _RECORDS]),
    ".qb files": (_batch_file, [qi.encode_batch(_RECORDS)[0]]),
    "reports": (_report, _split("prioq1 ab progress 42.5\n | prioq1 ab value é | prioq1 a news")),
    "queries": (_query, _split(
        "{{ $n > 1 and like($name, 'sh0*') }} | $tags[0] + 'x' * 3 in ['a', \"b\"] | not -$n ** 2"
        " | round(7 / 2, 1) if $name[1:4:2] else int('12') % 5 | len(replace(str(1.5), '1', 'ab'))"
    )),
    "frame ranges": (_frames, _split("1-100 | 1..9x2, 20 30 | -5 to -1; 7 | 1 - 8 by 5 | 3:9:3")),
    "working hours": (_hours, _split(
        "Mon-Fri 19:00-08:00; Sat-Sun all day | weekdays, 7 pm to 8.30am with 2 slots | always"
        " | mon, wed & fri: 12-13 off\nevery day 0-24 1 slot"
    )),
    "invitations": (_invitation, _split(
        f"prioq://studio-pc:4711/{'a1' * 32}/{'b2' * 16} | prioq-farm://10.0.0.2:7/{'c3' * 32} | "
        f"> Join <PRIOQ://[::1]:80/{'a1' * 20}\n> {'a1' * 12}/{'b2' * 16}>, please"
    )),
    "path mapping": (_path, _split(
        r"Z:\a\..\b 1.blend | z:/a/../../b | Z:..\a | \\nas\show\..\x\1.exr | //nas/show/a"
        " | ../a/./1.blend | /mnt/show/../show/x"
    )),
    "folder maps": (_map, _split(r'/mnt/show=P:\show | "\\nas\a=b" = "/Volumes/a" | Z:=/z')),
    "shot lists": (_shot_list, _split(
        'File,frames,priority,due,set samples\n~/a.blend,"1-10,12",8,2030-01-31 09:00,64\n | '
        'Shots\ncommand;after;timeout;hold;retries\n"[""ls""]";1 2;5m;yes;2\n | '
        '{"file": "a\\\\b.mov", "frames": 5, "settings": {"x": [""]}}\n# no\n{"command": "ls"} | '
        '[{"file": "a\\u00e9", "due": "9am", "stops": [{"recipe": "encode"}], "timeout": 1.5}]'
    )),
    "typed values": (_typed_value, _split(
        "7,5 | 1.5 min | 2e3h | manual | yes | none | tomorrow at 9:30 pm | 31.01.2030 18.00"
        " | Jan 31, 2030 | 31 jan 2030, 9am | 2030-01-31T09:00:00+01:00 | 1/31/2030"
    )),
}  # fmt: skip


def _too_slow(*_):
    raise BrokenPromiseError(f"it took over {_CPU_SECONDS} s of processor time")


def fuzz(target, examples, inputs, seed, mutate=mutated):
    """How many were accepted, and the most processor time that one took."""
    chance, accepted, slowest = random.Random(seed), 0, 0
    signal.signal(signal.SIGPROF, _too_slow)
    for _ in range(inputs):
        data, began = mutate(chance, examples), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        try:
            target(data)
            accepted += 1
        except _REFUSALS:
            pass
        except Exception as error:
            short = re.sub(r"(.{1,20}?)\1{20,}", r"<\1, many times>", repr(data))
            raise BrokenPromiseError(f"{error!r:.200} on {short:.500}") from error
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, time.process_time() - began)
    return accepted, slowest


_JOB = JobRequest(command=["true"], name="n", after=[1], due=_NOW, retries=1, timeout=5, key="k")
# None of these names a file or an address, or can lift the pause, so nothing runs.
_REQUESTS = [
    *(protocol.Add([_JOB], "s1", "/", {"A": "1"}), protocol.Edit(2, _JOB), protocol.Show(1)),
    *(protocol.Duplicate([1], "s2"), protocol.ListJobs(True, "$id > 1"), protocol.Hold([1, 2])),
    *(protocol.ReadLog(1, 1, 1, -5), protocol.GetPicture(1, 1), protocol.ExportHistory("$id < 3")),
    *(protocol.SetPriority([1], 7), protocol.Move([1, 3], 2), protocol.SetDue([1], _NOW)),
    *(protocol.GetForecast(protocol.Move([1], 2)), protocol.WeighRunNow(3), protocol.Restart([1])),
    *(
        protocol.Cancel([2]),
        protocol.Retry([2], "1"),
        protocol.Remove([3]),
        protocol.Restore([2, 3]),
    ),
    *(protocol.SetLane("a", 1, 2), protocol.SetSetting("keep_days", 3), protocol.ViewWatch(1)),
]


def fuzz_protocol(queue, inputs, seed):
    """Through a real queue, which must answer each line once, and start again afterwards."""
    queue.client.send(protocol.Pause())
    queue.client.add(*[JobRequest(command=["true"])] * 3)
    endpoint = json.loads((queue.home / "endpoint.json").read_text())
    with socket.create_connection(("127.0.0.1", endpoint["port"]), 60) as connection:
        stream = connection.makefile("rb")

        def ask(line):
            connection.sendall(line.replace(b"\n", b" ") + b"\n")
            answer = json.loads(stream.readline())
            assert "PrioQ itself failed" not in answer.get("error", "")
            if answer["type"] == "refusal":
                raise BadInputError

        ask(protocol.encode(protocol.Hello(1, endpoint["token"])))
        calls = [b'{"id":1,"request":%s}' % protocol.encode(each).strip() for each in _REQUESTS]
        ways = (mutated, with_odd_values)
        accepted = sum(fuzz(ask, calls, inputs // 2, seed, way)[0] for way in ways)
    order = queue.order()
    queue.kill_everything()
    require(queue.order() == order and not queue.status().notices, "a restart changed the queue")
    require("Traceback" not in (queue.home / "logs/service.log").read_text(), "a crash")
    return accepted


@click.command(help=__doc__)
@click.option("--inputs", default=50_000, help="For each parser; the protocol gets a fifth.")
@click.option("--seed", default=1)
def main(inputs, seed):
    with run_alone() as (queue, _):
        for name, (target, examples) in PARSERS.items():
            accepted, slowest = fuzz(target, examples, inputs, seed)
            print(f"{name}: {accepted:,} accepted; at most {slowest * 1000:.0f} ms", flush=True)
        print(f"protocol messages: {fuzz_protocol(queue, inputs // 5, seed):,} accepted")


if __name__ == "__main__":
    main()
