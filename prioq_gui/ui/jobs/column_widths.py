"""Which columns a list has room for, and how wide each is."""

from prioq_gui.models.columns import ALWAYS_SHOWN, Column
from prioq_gui.models.view_choices import ViewChoices

# Each column's least width, its share of the spare width, and its greatest width.
# The name takes what is left.
_CARDS = {
    Column.JOB: (220, 0.0, 0),
    Column.PRIORITY: (116, 0.08, 180),
    Column.ROUTE: (80, 0.08, 150),
    Column.PROGRESS: (150, 0.18, 420),
    Column.READY: (100, 0.02, 120),
}
_TABLE = {
    Column.JOB: (180, 0.0, 0),
    Column.PRIORITY: (108, 0.03, 150),
    Column.ROUTE: (76, 0.03, 130),
    Column.PROGRESS: (170, 0.25, 520),
    Column.READY: (108, 0.0, 108),
    Column.DUE: (80, 0.0, 80),
    Column.OWNER: (90, 0.04, 160),
    Column.PROJECT: (90, 0.04, 180),
    Column.QUALITY: (90, 0.0, 90),
    Column.MACHINE: (110, 0.04, 220),
    Column.REVIEW: (120, 0.0, 120),
}
_ROOM_FOR_NAMES = {Column.ROUTE: 200, Column.DUE: 40}  # which a fuller name deserves more
_LINE_HEIGHT = 16  # of the font that these widths are for


def column_widths(
    choices: ViewChoices, is_table: bool, finished: bool, room: int, line_height: int
) -> dict[Column, int]:
    """The columns to show. Ticked ones show even if the list must then scroll sideways."""
    sizes, scale = _TABLE if is_table else _CARDS, max(line_height / _LINE_HEIGHT, 1)
    columns = [*ALWAYS_SHOWN, *(choices.ticked_columns() if is_table else ())]
    if finished:
        columns = [each for each in columns if each not in (Column.PRIORITY, Column.MACHINE)]
    spare = room / scale - sum(sizes[column][0] for column in columns)
    for column in choices.suggested_columns() if is_table else [Column.ROUTE]:
        if sizes[column][0] + _ROOM_FOR_NAMES.get(column, 0) * is_table <= spare:
            columns.append(column)
            spare -= sizes[column][0]
    widths = {}
    for column in columns[1:]:
        least, share, most = sizes[column]
        widths[column] = round(min(least + share * max(spare, 0), most) * scale)
    left = room - sum(widths.values())
    return {Column.JOB: max(left, sizes[Column.JOB][0] if is_table else 0), **widths}
