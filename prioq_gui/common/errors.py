"""Errors whose text is a sentence for the artist."""


class PrioQError(Exception):
    """The queue refused, or could not be reached."""


class BadInputError(PrioQError):
    """The request itself is wrong; sending it again cannot help."""
