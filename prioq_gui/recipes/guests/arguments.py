"""Keeps a guest's names from becoming code or options in a command of the host's."""

import re
from collections.abc import Mapping, Sequence

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.planning.templates import names_used

_PLACEHOLDER = re.compile(r"\{\w+(?::\d+)?\}")
_PLAIN = re.compile(r"[\w.,:+=/@-]*")
_WINDOWS_FOLDERS = re.compile(r"\\(?=\w)")


def check_stay_text(arguments: Sequence[str], values: Mapping[str, str]) -> None:
    """An argument with a space or a sign of its own may be a line for a shell or an interpreter."""
    for argument in arguments:
        is_a_line = not _is_plain(_PLACEHOLDER.sub("x", argument))
        for name in sorted(names_used(argument).intersection(values)):
            value = values[name]
            if value.startswith("-"):
                raise BadInputError(
                    f'The host\'s command would take "{value[:80]}" for an option. Choose a {name} '
                    "that does not begin with a hyphen."
                )
            if is_a_line and not _is_plain(value):
                raise BadInputError(
                    f"The host's command has {{{name}}} inside a line of code, where "
                    f'"{value[:80]}" is not safe. Use only letters, digits, dots, hyphens and '
                    "underscores in it."
                )


def _is_plain(text: str) -> bool:
    return _PLAIN.fullmatch(_WINDOWS_FOLDERS.sub("/", text)) is not None
