"""Dask, set up so that it listens nowhere, and talks over the connections that we give it."""

import asyncio
import logging
import re
import ssl
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import dask.config
import distributed
from distributed.comm import inproc
from distributed.comm.core import Comm, Connector, FatalCommClosedError, Listener
from distributed.comm.tcp import TLSBackend
from tornado.iostream import SSLIOStream

from prioq_gui.common import limits
from prioq_gui.service import service_log
from prioq_gui.service.farm.certificates import Credentials
from prioq_gui.service.service_log import RepeatFilter

Result = TypeVar("Result")

SCHEME = "farm"  # of the addresses that lead through the farm's one port

_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.reuse-broadcast-comm": True,  # or each heartbeat shakes hands afresh
    "distributed.scheduler.worker-ttl": "30s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.comm.timeouts.connect": "5s",
}


class _WithoutHttp:
    """Even with its dashboard off, Dask would open a plain HTTP port."""

    def start_http_server(self, *arguments: object, **options: object) -> None:
        pass


class DaskScheduler(_WithoutHttp, distributed.Scheduler):
    pass


class DaskWorker(_WithoutHttp, distributed.Worker):
    pass


class Security(distributed.Security):
    def __init__(self, credentials: Credentials, is_own_farm: bool = True) -> None:
        files = {
            f"tls_{role}_{part}": getattr(credentials, part) or None
            for role in ("client", "scheduler", "worker")
            for part in ("cert", "key")
        }
        oldest = ssl.TLSVersion.TLSv1_3 if is_own_farm else ssl.TLSVersion.TLSv1_2
        super().__init__(True, tls_ca_file=credentials.ca, tls_min_version=oldest, **files)  # type: ignore[no-untyped-call]


class GoneError(FatalCommClosedError):
    """Dask does not try again after this."""


class FarmBackend(TLSBackend):
    def __init__(
        self, connector: Connector, listener: Callable[..., Listener] | None = None
    ) -> None:
        self._connector, self._listener = connector, listener

    def get_connector(self) -> Connector:
        return self._connector

    def get_listener(self, loc: str, handle_comm: Any, deserialize: bool, **_: Any) -> Listener:
        assert self._listener is not None
        return self._listener(handle_comm, deserialize)

    def resolve_address(self, loc: str) -> str:
        return loc


def stream_of(secure: ssl.SSLSocket) -> SSLIOStream:
    return SSLIOStream(secure, ssl_options=secure.context, max_buffer_size=2 * limits.MESSAGE_BYTES)


async def shake_hands(comm: Comm) -> None:
    await Listener.on_connection(None, comm)  # type: ignore[arg-type]


async def start_scheduler() -> DaskScheduler:
    """One that only this process can call."""
    inproc.global_manager._ip = "127.0.0.1"  # or Dask would guess it from an outside address
    scheduler: DaskScheduler = await DaskScheduler(protocol="inproc", dashboard=False)
    return scheduler


def causes(error: BaseException | None) -> list[BaseException]:
    """An error and all that led to it, since Dask wraps what really went wrong."""
    return [error, *causes(error.__cause__ or error.__context__)] if error else []


def is_refusal(error: BaseException) -> bool:
    """Whether either end refused the other's certificate, as opposed to a broken connection."""
    reasons = (getattr(cause, "reason", None) for cause in causes(error))
    return any("CERTIFICATE" in str(reason) or "UNKNOWN_CA" in str(reason) for reason in reasons)


class _DaskFilter(RepeatFilter):
    """Cuts a warning of Dask's to one line. The rest may quote a task, with its environment."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("prioq_gui"):
            return True
        text = _first_line(record.getMessage())
        if record.exc_info and (error := record.exc_info[1]):
            text += f" ({type(error).__name__}: {_first_line(str(error))})"
        record.msg, record.args = f"Dask: {text}", ()
        record.exc_info = record.exc_text = record.stack_info = None
        return record.levelno >= logging.WARNING and super().filter(record)


def _first_line(text: str) -> str:
    return re.split(r"""\n|\bb['"]""", text, maxsplit=1)[0][:300]


def log_to(handler: logging.Handler) -> None:
    """Send this process's log there, with Dask's warnings."""
    handler.addFilter(_DaskFilter())
    service_log.begin(handler)
    for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [], True
        logger.setLevel(logging.WARNING)


def run(main: Coroutine[Any, Any, Result]) -> Result:
    dask.config.set(_CONFIG)
    return asyncio.SelectorEventLoop().run_until_complete(main)
