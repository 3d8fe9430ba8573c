"""Five queue systems and a query language, free of Qt. See docs/engine.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .bus import Bus, BusRoute, BusStop
    from .bus_scheduler import BusScheduler, DisjointRoutesBusScheduler
    from .errors import (
        DirectoryInUseError,
        NewerFormatError,
        QueryError,
        QueueFullError,
        SimultaneousRoutesException,
    )
    from .grouped import GroupedQueue
    from .grouped_core import ALL
    from .keyed import SAIPQueue, SAIQueue, SAPIPQueue, SAPIQueue
    from .prio_queue import Item, PrioQueue
    from .query import Query
    from .recoverable import RecoverableQueue, StoredItem

__all__ = [
    "ALL",
    "Bus",
    "BusRoute",
    "BusScheduler",
    "BusStop",
    "DirectoryInUseError",
    "DisjointRoutesBusScheduler",
    "GroupedQueue",
    "Item",
    "NewerFormatError",
    "PrioQueue",
    "Query",
    "QueryError",
    "QueueFullError",
    "RecoverableQueue",
    "SAIPQueue",
    "SAIQueue",
    "SAPIPQueue",
    "SAPIQueue",
    "SimultaneousRoutesException",
    "StoredItem",
]

# Names load on first use, so that importing one small module does not import them all.
_MODULES = {
    "bus": ("Bus", "BusRoute", "BusStop"),
    "bus_scheduler": ("BusScheduler", "DisjointRoutesBusScheduler"),
    "errors": (
        "DirectoryInUseError",
        "NewerFormatError",
        "QueryError",
        "QueueFullError",
        "SimultaneousRoutesException",
    ),
    "grouped": ("GroupedQueue",),
    "grouped_core": ("ALL",),
    "keyed": ("SAIPQueue", "SAIQueue", "SAPIPQueue", "SAPIQueue"),
    "prio_queue": ("Item", "PrioQueue"),
    "query": ("Query",),
    "recoverable": ("RecoverableQueue", "StoredItem"),
}

if not TYPE_CHECKING:  # Hidden from type checkers, which would then accept any name.

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
