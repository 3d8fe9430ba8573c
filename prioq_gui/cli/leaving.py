"""Shows a guest what will leave their computer, and asks."""

import sys
from typing import TYPE_CHECKING

import click

from prioq_gui.client import Client

if TYPE_CHECKING:
    from prioq_gui.api.travel import Leaving

_PROGRESS_WIDTH = 79
_LISTED_UNWATCHED = 12

yes_flag = click.option(
    "--yes", is_flag=True, help="As a guest, send the host the files that it lacks without asking."
)


def sending_client(yes: bool) -> Client:
    client = Client()
    client.may_send = lambda leaving: _may_send(leaving, yes)
    return client


def _may_send(leaving: "Leaving", yes: bool) -> bool:
    from prioq_gui.cli.output import warn
    from prioq_gui.common.wording import counted, size_text

    there = f" It has {leaving.there_already:,} more already." if leaving.there_already else ""
    what = f"{counted(len(leaving.files), 'file')} ({size_text(leaving.size)})"
    is_watched = bool(sys.stderr and sys.stderr.isatty())
    heading = f"{what} will leave this computer for {leaving.host}.{there}"
    warn(heading.ljust(_PROGRESS_WIDTH * is_watched))
    # Unasked and unwatched, as from Blender's add-on, the text may end up in a small box.
    shown = [*leaving.files.items()][: None if yes or is_watched else _LISTED_UNWATCHED]
    for path, size in shown:
        warn(f"{size_text(size):>10}  {path}")
    if rest := len(leaving.files) - len(shown):
        warn(f"{'':>10}  and {rest:,} more")
    if yes or not (is_watched and sys.stdin and sys.stdin.isatty()):
        return True
    return click.confirm("Send them?", default=True, err=True)
