"""Starts one of PrioQ's programs, and imports only that one."""

import gc
import importlib
import sys

from prioq_gui.bundle import restore_user_environment

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # imports and long lists make many, and little garbage
_ROLES = {
    "--role=watchdog": "prioq_gui.service.watchdog",
    "--role=service": "prioq_gui.service.main",
    "--role=keeper": "prioq_gui.service.attempts.keeper",
    "--role=recipe": "prioq_gui.recipes.running.main",
    "--role=window": "prioq_gui.ui.main",
    "--role=foreman": "prioq_gui.service.farm.bridge.main",
    "--role=worker": "prioq_gui.service.farm.worker.main",
    "--role=leash": "prioq_gui.service.farm.worker.watchdog",
}


def main() -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    restore_user_environment()
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _ROLES:
        return _play(arguments[0], arguments[1:])
    from prioq_gui.cli.main import run

    status = run(arguments, lambda role, given: _play(f"--role={role}", given))
    gc.freeze()  # which spares the exit a last search for garbage
    return status


def _play(role: str, arguments: list[str]) -> int:
    program = importlib.import_module(_ROLES[role])
    restore_user_environment()  # on Windows, importing Qt puts its folder on PATH
    return int(program.main(arguments))


if __name__ == "__main__":
    sys.exit(main())
