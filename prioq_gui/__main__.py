"""Starts one of PrioQ's programs, and imports only that one."""

import importlib
import sys

_ROLES = {
    "--role=watchdog": "prioq_gui.service.watchdog",
    "--role=service": "prioq_gui.service.main",
    "--role=keeper": "prioq_gui.service.keeper",
    "--role=recipe": "prioq_gui.recipes.program",
    "--role=window": "prioq_gui.ui.main",
}


def main() -> int:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _ROLES:
        return int(importlib.import_module(_ROLES[arguments[0]]).main(arguments[1:]))
    from prioq_gui.cli.main import run

    return run(arguments, _open_window)


def _open_window(arguments: list[str]) -> int:
    from prioq_gui.ui.main import main as window

    return window(arguments)


if __name__ == "__main__":
    sys.exit(main())
