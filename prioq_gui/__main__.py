"""Starts one of PrioQ's programs, and imports only that one."""

import contextlib
import gc
import importlib
import os
import sys

from prioq_gui.bundle import restore_user_environment

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # imports and long lists make many, and little garbage
_ROLES = {
    "--role=watchdog": "prioq_gui.service.watchdog",
    "--role=service": "prioq_gui.service.main",
    "--role=keeper": "prioq_gui.service.attempts.keeper",
    "--role=recipe": "prioq_gui.recipes.running.main",
    "--role=decoder": "prioq_gui.recipes.review.decoder",
    "--role=window": "prioq_gui.ui.main",
    "--role=notification": "prioq_gui.ui.notification",
    "--role=foreman": "prioq_gui.service.farm.bridge.main",
    "--role=worker": "prioq_gui.service.farm.worker.main",
    "--role=leash": "prioq_gui.service.farm.worker.lease_timer",
}


def main() -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    restore_user_environment()
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _ROLES:
        return _run_role(arguments[0], arguments[1:])
    from prioq_gui.cli.main import run

    status = run(arguments, lambda role, given: _run_role(f"--role={role}", given))
    if arguments[:1] in (["add"], ["install"]):
        _exit_at_once(status)
    gc.freeze()  # so that Python skips its last garbage collection on exit
    return status


def _exit_at_once(status: int) -> None:
    """Exit without unloading the modules, which is a twentieth of the time of `prioq add`.

    After `prioq install`, a thread of rattler's can crash a Python that is unloading them.
    Returns if the output cannot be flushed, so that the ordinary exit reports that.
    """
    with contextlib.suppress(OSError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


def _run_role(role: str, arguments: list[str]) -> int:
    program = importlib.import_module(_ROLES[role])
    restore_user_environment()  # on Windows, importing Qt puts its folder on PATH
    status = int(program.main(arguments))
    return status - (1 << 32) if status >= 1 << 31 else status  # Python exits with no larger one


if __name__ == "__main__":
    sys.exit(main())
