"""The flags that describe a job, which `prioq add` and `prioq edit` share."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from prioq_gui.api.job_request import DEFAULT_PRIORITY, JobRequest
from prioq_gui.api.routes import Value
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import (
    parse_due,
    parse_fields,
    parse_names,
    parse_priority,
    parse_seconds,
)

_FILE_SETTINGS = ("audio", "watermark", "lut")
_FLAGS = (
    click.option(
        "--priority",
        "-p",
        default=str(DEFAULT_PRIORITY),
        metavar="0-10",
        help="10 goes first; 5 by default.",
    ),
    click.option("--name", default="", help="Shown in place of the file's name."),
    click.option("--project", default="", help="A label to filter by."),
    click.option(
        "--existing",
        type=click.Choice(["version", "replace", "keep"], case_sensitive=False),
        default="version",
        help="If an output is there already: write beside it (the default), overwrite it, "
        "or make only what is missing.",
    ),
    click.option("--frames", default="", metavar="RANGE", help="Such as 1-100, 1-100x2 or 1,5,9."),
    click.option("--output", default="", metavar="DIR", help="Put everything the job makes here."),
    click.option("--route", default="", metavar="NAME", help="One of `prioq routes`."),
    click.option(
        "--preset",
        "presets",
        multiple=True,
        metavar="NAME",
        help="A version to make, such as master or web. Repeatable.",
    ),
    click.option(
        "--field",
        "fields",
        multiple=True,
        metavar="KEY=VALUE",
        help="Your own data, which file names can use as {KEY}. Repeatable.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="[STOP.]KEY=VALUE",
        help="A stop's setting, as `prioq routes` lists them. Repeatable.",
    ),
    click.option(
        "--deliver", default="", metavar="DIR", help="Copy the result here when it is done."
    ),
    click.option("--lane", default="", metavar="NAME", help="Run within this lane's limits."),
    click.option(
        "--needs", default="", metavar="TAG,...", help="Only on machines with these tags."
    ),
    click.option("--key", default="", help="Jobs with one key never run at once."),
    click.option(
        "--after",
        type=int,
        multiple=True,
        metavar="ID",
        help="Wait until this job is done. Repeatable.",
    ),
    click.option("--due", metavar="TIME", help="Such as 09:00 or 2030-01-31 09:00."),
    click.option(
        "--retries", type=int, metavar="N", help="0 for a command, otherwise 2, by default."
    ),
    click.option(
        "--timeout", metavar="SECONDS", help="For each attempt; for a render, each frame."
    ),
    click.option("--hold", is_flag=True, help="Hold it, until `prioq resume ID`."),
    click.option(
        "--draft", is_flag=True, help="Only a quick draft of each scene, in a folder of its own."
    ),
)


def job_flags(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def request_from(flags: dict[str, Any]) -> JobRequest:
    due, timeout = flags["due"], flags["timeout"]
    read: dict[str, Any] = {
        "priority": parse_priority(flags["priority"]),
        "settings": dict(map(parse_setting, flags["settings"])),
        "presets": parse_names(flags["presets"]),
        "fields": parse_fields(flags["fields"]),
        "after": list(flags["after"]),
        "due": None if due is None else parse_due(due, datetime.now()),
        "timeout": None if timeout is None else parse_seconds(timeout),
    }
    return JobRequest(**(flags | read))


def parse_setting(text: str) -> tuple[str, Value]:
    key, equals, value = text.partition("=")
    if not equals:
        raise BadInputError(f'--set takes KEY=VALUE, such as format=prores422, not "{text}".')
    return key.strip(), value


def with_full_paths(settings: dict[str, Value]) -> dict[str, Value]:
    """For jobs whose paths start in another folder than this."""
    return {
        key: os.path.abspath(str(value))
        if key.rpartition(".")[2].strip().lower() in _FILE_SETTINGS and os.path.isfile(str(value))
        else value
        for key, value in settings.items()
    }
