"""Errors and warnings, cut down to what a row or a line has room for."""

import re

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import tr

_LONGEST = 600
# The folders of a path. A folder's name may hold spaces, but does not end with one.
_FOLDERS = re.compile(
    r"""(?<![^\s"'(‘])(?:[A-Za-z]:|~|\.\.?|\\)?[/\\](?:[^/\\:;,"'\n]*[^/\\:;,"'\s][/\\])+(?=\S)"""
)
_LAST_WORDS = re.compile(r"ended with exit status -?[0-9]+\. It said: (.+)", re.DOTALL)
_PROGRAM = re.compile(r"^\S+: (?=.*: )")  # as in "cp: wood.png: No such file"


def without_folders(text: str, mark: str = "") -> str:
    """Each path loses all but its last name, and starts with `mark` instead."""
    return _FOLDERS.sub(mark, text[:_LONGEST])


def reason_for_failure(job: JobView) -> str:
    text = job.error or ""
    if said := _LAST_WORDS.search(text):
        text = _PROGRAM.sub("", said[1])
    if job.file and text.startswith(f"{job.file} "):  # the row has its name already
        text = tr("Its file") + text.removeprefix(job.file)
    return without_folders(text)
