import io
from os.path import normpath

import pytest

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.shot_lists import read_list_from
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError

CLEAN = "file,frames,priority,hold\nsh/a.blend,1-10,8,yes\nb é.mov,,5,no\n"
JOBS = [
    JobRequest(file=normpath("/show/sh/a.blend"), frames="1-10", priority=8, hold=True),
    JobRequest(file=normpath("/show/b é.mov")),
]


def read(text, name="shots.csv"):
    data = text if isinstance(text, bytes) else text.encode()
    return read_list_from(io.BytesIO(data), name, "/show")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n", "\n,,,\n\n")),
        f"\ufeff{CLEAN}",
        f"Shots for Friday,,,\n\n{CLEAN}",
        f"```csv\n{CLEAN}```\n",
        f"sep=;\n{CLEAN.replace(',', ';')}",
        'Notes,FILE,Frames,--priority,Hold\n"a, b\nc",sh\\a.blend,1-10,"8,0",TRUE\n,b é.mov',
        '{"file": "sh/a.blend", "frames": "1-10", "priority": "8", "hold": true}\r\n\n'
        '{"File": "b é.mov", "frames": null}',
        '[{"file": "sh/a.blend", "frames": "1-10", "priority": 8, "hold": true},\n'
        '{"file": "b é.mov"}]',
    ],
)
def test_a_list_as_people_save_it(text):
    assert read(text).jobs == JOBS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header row"),
        ("file\n", "no jobs"),
        ("shot,frames\na.blend,1", "needs a header row"),
        ("file,priority\na,1\n\nb,Max", "line 4: Priority is a number from 0 to 10"),
        ("file,frames\na,1,3", "line 2: it has more cells"),
        ("file,frames\na,10-Jan", "line 2: .* turned into a date"),
        ("file,frames\na,1/10/2030", "turned into a date"),
        ("file,due\na,03/04/2030", "line 2: .*03/04/2030"),
        ('file,name\na,"open\nb,c', "line 2: a quote is never closed"),
        ("file,File\na,b", 'two "file" columns'),
        ("file,command\na,b", "not both"),
        ("file,existing\na,overwrite", "line 2: .*overwrite"),
        ('{"file": "a"}\n{"file": }', "line 2: JSON is malformed"),
        ('{"file": "a", "prio": 1}', 'line 1: .*Did you mean "priority"'),
        ('{"file": "a"}\n[1]', "line 2: a job is an object"),
        pytest.param('{"file": ' + "[" * 100_000, "line 1", id="deep"),
        ("file\né".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_row_names_its_line_and_cause(text, cause):
    with pytest.raises(BadInputError, match=cause):
        read(text)


@pytest.mark.parametrize("heading", ["draft_first", "Draft First", "--draft-first"])
def test_a_heading_of_two_words_as_people_write_it(heading):
    assert read(f"file,{heading}\na.blend,x\n").jobs[0].draft_first


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(BadInputError, match="over 32 MB"):
        read(b"x" * (limits.SHOT_LIST_BYTES + 1))


def test_commands_are_listed_and_unused_columns_named():
    shots = read('command,prioirty\necho hi,1\n"[""rm"", ""a b""]",2\n')
    assert [job.command for job in shots.jobs] == ["echo hi", ["rm", "a b"]]
    assert shots.commands == ["echo hi", "rm 'a b'"]
    assert shots.warnings == [
        'shots.csv: the column "prioirty" is not used. Did you mean "priority"?'
    ]


def test_settings_are_shown_too_as_they_can_run_code():
    shots = read("file,Set scripts\na.blend,yes\n")
    assert shots.jobs[0].settings == {"scripts": "yes"}
    assert shots.commands == ["scripts = yes (for a.blend)"]
