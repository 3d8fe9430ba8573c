"""What a stop asks of a machine, and what a machine has to offer."""

import re
from collections.abc import Iterable

from msgspec import Struct

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError

Titles = tuple[tuple[str, str], ...]  # programs' names, each with how a sentence writes it


class Needs(Struct, frozen=True, kw_only=True, omit_defaults=True):
    tags: tuple[str, ...] = ()
    programs: tuple[tuple[str, str], ...] = ()  # each a name, and how its version must begin
    at_home: bool = False  # only the queue's own computer will do
    titles: Titles = ()


class Capabilities(Struct, frozen=True, kw_only=True):
    tags: tuple[str, ...] = ()
    # The versions of each. None for the queue's own computer, with whose programs jobs are planned.
    programs: dict[str, list[str]] | None = None
    titles: Titles = ()


NO_NEEDS = Needs()


def parse_tags(text: str) -> tuple[str, ...]:
    tags = tuple(sorted(set(re.split(r"[\s,;]+", text.casefold())) - {""}))
    if len(text) > limits.NAME_CHARACTERS or not all(map(str.isprintable, tags)):
        raise BadInputError(
            f"Tags are words, such as gpu, of at most {limits.NAME_CHARACTERS} characters in all."
        )
    return tags


def is_among(machine: str, names: Iterable[str]) -> bool:
    return any(machine.casefold() == name.casefold() for name in names)


def is_version(version: str, wanted: str) -> bool:
    return not wanted or f"{version}.".startswith(f"{wanted}.")


def lack(name: str, capabilities: Capabilities, needs: Needs) -> str:
    """What this machine lacks, to follow "has no"; empty if nothing. Its name counts as a tag."""
    for tag in needs.tags:
        if tag not in capabilities.tags and tag != name.casefold():
            return f"tag {tag}"
    if capabilities.programs is None:
        return ""
    for program, wanted in needs.programs:
        if not any(
            is_version(version, wanted) for version in capabilities.programs.get(program, ())
        ):
            return f"{program_title(program, needs.titles)} {wanted}".strip()
    return "access to the queue's own desktop" if needs.at_home else ""


def program_title(name: str, titles: Titles) -> str:
    return dict(titles).get(name, name)
