"""Text with `{placeholders}`. Values are put in once, and never read as templates themselves."""

import re
from collections.abc import Collection, Mapping

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import suggestion

_FIELD = re.compile(r"\{\{|\}\}|\{([A-Za-z_][A-Za-z0-9_]*)(?::0?([1-9]))?\}")
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def names_used(template: str) -> set[str]:
    return {found[1].lower() for found in _FIELD.finditer(template) if found[1]}


def check_template(template: str, known: Collection[str]) -> None:
    for name in sorted(names_used(template).difference(known)):
        raise BadInputError(f"There is no placeholder {{{name}}}. {suggestion(name, known)}")


def fill(template: str, values: Mapping[str, object]) -> str:
    """Put values into a template. `{frame:04}` pads with zeros, and `{{` is a brace."""
    check_template(template, values)

    def put(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0][0]
        value = values[found[1].lower()]
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return text.zfill(int(found[2] or 0))

    return _FIELD.sub(put, template)


def as_file_name(text: str) -> str:
    """One harmless part of a path, whatever the text held."""
    return without_separators(text).strip(". ")[:120]


def without_separators(text: str) -> str:
    """With an underscore for each sign that a file's name cannot hold on some system."""
    return _NOT_IN_NAMES.sub("_", text)
