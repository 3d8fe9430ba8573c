"""An attempt's paths, from the queue's names to a worker's and back."""

import os
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from prioq_gui.common.paths import foreign_path, is_absolute, translate
from prioq_gui.jobs import task_messages

_SHELL_FLAGS = ("-c", "/c")


class PathMap:
    def __init__(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Each pair is the queue's name for a folder, and this computer's."""
        self._inward = pairs
        self._outward = [(ours, theirs) for theirs, ours in pairs]

    def here(self, text: str) -> str:
        """This computer's name for a path. Other text stays as it is."""
        return _mapped(text, self._inward)

    def command(self, command: list[str]) -> list[str]:
        """Map the arguments, also after the = of `--out=PATH`. A shell's line is left alone."""
        mapped = []
        for before, argument in zip(["", *command], command, strict=False):
            flag, equals, value = argument.partition("=")
            if before in _SHELL_FLAGS and " " in argument:
                mapped.append(argument)
            elif equals and not is_absolute(argument):
                mapped.append(flag + equals + self.here(value))
            else:
                mapped.append(self.here(argument))
        return mapped

    def order(self, encoded: bytes) -> task_messages.TaskOrder:
        """Map every text in an order, since recipes keep paths in their own settings."""
        plain = self._all_here(msgspec.json.decode(encoded))
        return msgspec.convert(plain, task_messages.TaskOrder)

    def _all_here(self, value: Any) -> Any:
        match value:
            case str():
                return self.here(value)
            case list():
                return [*map(self._all_here, value)]
            case dict():
                return {key: self._all_here(each) for key, each in value.items()}
        return value

    def for_queue(self, news: task_messages.News) -> task_messages.News:
        match news:
            case task_messages.Scratch(path):
                return task_messages.Scratch(_mapped(path, self._outward))
            case task_messages.Placing(passenger) | task_messages.Made(passenger):
                path = _mapped(passenger.path, self._outward)
                return replace(news, passenger=replace(passenger, path=path))
            case task_messages.Known(known):
                files = {
                    name: replace(each, path=_mapped(each.path, self._outward))
                    for name, each in known.files.items()
                }
                return task_messages.Known(replace(known, files=files))
        return news

    def environment(self, submitted: dict[str, str]) -> dict[str, str]:
        """This computer's variables, with those of the job's that make sense here."""
        mapped = {name: self.here(value) for name, value in submitted.items()}
        usable = {
            name: value
            for name, value in mapped.items()
            if not is_absolute(value) or os.path.exists(value.split(os.pathsep)[0])
        }
        return usable | dict(os.environ)


def _mapped(text: str, pairs: Sequence[tuple[str, str]]) -> str:
    if not pairs or not is_absolute(text) or (path := translate(foreign_path(text), pairs)) is None:
        return text
    ends_as_folder = text.endswith(("/", "\\")) and not path.endswith(("/", "\\"))
    separator = "/" if path.startswith("/") else "\\"
    return path + separator if ends_as_folder else path
