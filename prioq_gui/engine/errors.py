"""The errors that the queues raise."""


class QueueFullError(ValueError):
    """The queue already holds `max_size` items."""


class SimultaneousRoutesException(RuntimeError):
    """The bus was asked to depart in the middle of a trip."""


class DirectoryInUseError(RuntimeError):
    """Another open queue holds the directory."""


class NewerFormatError(RuntimeError):
    """Saved data comes from a later version of PrioQ, and was left as it is."""


class QueryError(ValueError):
    """An expression is malformed or cannot be evaluated. `position` indexes `text`."""

    def __init__(self, reason: str, text: str = "", position: int = 0) -> None:
        super().__init__(reason, text, position)
        self.reason = reason
        self.text = text
        self.position = position

    def __str__(self) -> str:
        start = max(self.text.rfind("\n", 0, self.position) + 1, self.position - 60)
        excerpt = self.text[start : self.position + 40].partition("\n")[0].replace("\t", " ")
        pointer = " " * (self.position - start) + "^"
        return f"{self.reason} (at character {self.position + 1})\n  {excerpt}\n  {pointer}"
