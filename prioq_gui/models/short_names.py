"""Shortens a name by the words that its neighbours share, and keeps its shot and version."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from prioq_gui.common.file_versions import VERSION_MARK

_SEPARATORS = "._- /\\"
_LONGEST = 300  # signs; more is no name, but a command or a sentence
# A word ends with its separators, or else where "ShotName" and "sh010v3" change.
_WORD_END = re.compile(
    r"(?<=[._\- /\\])(?![._\- /\\])|(?<=[a-z])(?=[A-Z])|(?<=[0-9])(?=[A-Z][a-z]|[vV][0-9])"
)
_SHOT = re.compile(r"(?i:sh|shot|sc|scene|s|c|cut)[0-9]+[A-Za-z]?|[0-9]{3,5}[A-Za-z]?")
_VERSION = re.compile(VERSION_MARK + "[0-9]+")
_BEFORE_A_NUMBER = {"sh", "shot", "sc", "scene", "ver", "version"}  # as in "shot 12"
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,5}$")


class _Words:
    def __init__(self, name: str) -> None:
        self.parts = _WORD_END.split(name)  # they add up to the name
        self.bare = [part.strip(_SEPARATORS + "()[]") for part in self.parts]
        self.kept: set[int] = set()  # the places of the shot and the version
        for at, word in enumerate(self.bare):
            if at and word.isdigit() and self.bare[at - 1].casefold() in _BEFORE_A_NUMBER:
                self.kept |= {at - 1, at}
            elif _SHOT.fullmatch(word) or _VERSION.fullmatch(word):
                self.kept.add(at)
        self.extension = len(self.parts) - 1 if _EXTENSION.search(name) else None
        self.shot_and_version = tuple(self.bare[at] for at in sorted(self.kept))

    def without(self, gone: set[int]) -> str:
        text = ""
        for at, part in enumerate(self.parts):
            if at not in gone:
                text += part
            elif at - 1 not in gone:
                text = text.rstrip(_SEPARATORS) + ("" if at == self.extension else "…")
        return text


_words = lru_cache(maxsize=4096)(_Words)


class Neighbours:
    """Names that are shown together. They are not read until one of them is too long."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = names
        self._forms: dict[str, list[str]] = {}

    @cached_property
    def _by_shot(self) -> dict[tuple[str, ...], list[set[str]]]:
        by_shot = defaultdict(list)
        for name in set(self._names):
            words = _words(name[:_LONGEST])
            by_shot[words.shot_and_version].append(set(words.bare))
        return by_shot

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word for same in self._by_shot.values() for each in same for word in each)

    def shorter_forms(self, name: str) -> list[str]:
        """The name, and then the name with one more word left out each time."""
        if len(name) > _LONGEST:
            return [name]
        if not self._by_shot:
            return self._make_forms(name)
        if name not in self._forms:
            self._forms[name] = self._make_forms(name)
        return self._forms[name]

    def _make_forms(self, name: str) -> list[str]:
        words = _words(name)
        same_shot = self._by_shot.get(words.shot_and_version, [])

        def order(at: int) -> tuple[bool, bool, bool, int, int]:
            word = words.bare[at]
            count = max(self._counts[word], 1)
            tells_apart = any(word not in other for other in same_shot)
            is_numbered = any(map(str.isdigit, word)) and count < len(self._by_shot)
            # Shared words go from the start, and a name's own words from the end.
            return tells_apart, at != words.extension, is_numbered, -count, at if count > 1 else -at

        spare = sorted(set(range(len(words.parts))) - words.kept, key=order)
        if not words.kept:  # nothing says which words matter, so only shared ones go
            spare = [at for at in spare if self._counts[words.bare[at]] > 1]
        forms = [name, *(words.without(set(spare[: n + 1])) for n in range(len(spare)))]
        if words.kept:
            return [*forms, " ".join(words.shot_and_version)]
        return [form for form in forms if form.strip("…")] or [name]


NO_NEIGHBOURS = Neighbours()


@lru_cache(maxsize=16)
def neighbours_of(names: tuple[str, ...]) -> Neighbours:
    return Neighbours(names)


def short_name(name: str, signs: int, neighbours: Neighbours = NO_NEIGHBOURS) -> str:
    """For a sentence, where there is no width to measure."""
    forms = neighbours.shorter_forms(name)
    text = next((form for form in forms if len(form) <= signs), forms[-1])
    return text if len(text) <= signs else f"{text[: signs // 2]}…{text[-(signs // 2 - 1) :]}"
