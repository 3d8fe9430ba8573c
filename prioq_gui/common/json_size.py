"""Refuses JSON that is small on the wire but would be huge in memory, before it is decoded."""

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError


def check_json_size(data: bytes, subject: str) -> None:
    """Raise if the JSON has too many objects or values.

    It counts brackets and commas, even inside strings: the limits are far above real use.
    """
    for marks, most, things in (
        (b"{", limits.JSON_OBJECTS, "objects"),
        (b",[", limits.JSON_VALUES, "values"),
    ):
        if len(data) > most and sum(map(data.count, marks)) > most:
            raise BadInputError(f"{subject} holds over {most:,} {things}. Send it in parts.")
