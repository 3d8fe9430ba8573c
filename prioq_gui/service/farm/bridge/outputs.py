"""Places the files that a worker sends, by the rules of a task that made them here."""

import contextlib
import os
import shutil
import sys
import time
import weakref
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import size_text
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.existing import ExistingFiles
from prioq_gui.recipes.running.placing import Placer
from prioq_gui.recipes.running.requirements import AbsenceWatch, Requirements
from prioq_gui.service.farm.bridge.attempt_copy import AttemptCopy
from prioq_gui.service.farm.channel import Channel
from prioq_gui.service.farm.file_messages import From, Put
from prioq_gui.service.farm.grants import Grant, stray
from prioq_gui.store.contents import Contents

_POLL_SECONDS = 0.005


class Outputs:
    def __init__(self, copy: AttemptCopy, grant: Grant) -> None:
        order, self._grant = grant.order, grant
        self._copy: AttemptCopy = weakref.proxy(copy)
        self._incoming = Contents(Path(copy.files.incoming))
        watch = AbsenceWatch(Requirements(order.stop.drives, order.stop.bases))
        existing = ExistingFiles(order, Tools(order.programs, order.folder))
        self._placer = Placer(order, self._tell, existing, watch)
        self._placer.own(copy.files.announced())  # before a restart
        self._placed: dict[tuple[str, str], Passenger] = {}  # by path and digest, for a repeat
        self._made: list[Passenger] = []
        self._time = 0.0

    def receive(self, put: Put, channel: Channel) -> None:
        file = put.file
        if not self._grant.may_write(file.path, file.frame):
            raise PrioQError(stray(file.path).text)
        if file.kept or (file.path, put.digest) in self._placed:
            return channel.send(From(file.size))
        self._incoming.shrink_to(0, [put.digest])
        offset = min(self._incoming.received(put.digest), file.size)
        if not 0 <= file.size - offset <= self._free_bytes():
            raise PrioQError(f"The queue's computer has no room for {size_text(file.size)}.")
        channel.send(From(offset))
        return self._incoming.append(put.digest, offset, channel.blocks(file.size - offset))

    def _free_bytes(self) -> int:
        return shutil.disk_usage(os.path.dirname(self._copy.files.incoming)).free

    def place(self, put: Put, was_offered: bool) -> tuple[Passenger, list[str]]:
        """Returns the file as it lies here, and warnings. Blocks."""
        file, copy = put.file, self._copy
        if (placed := self._placed.get((file.path, put.digest))) is not None:
            return placed, []
        while copy.control.news_saved < put.after and not copy.is_over:
            time.sleep(_POLL_SECONDS)
        name = f"{task_messages.FRAME_PICTURES}/{file.frame}.jpg"
        warnings = copy.save_picture(name, put.picture) if put.picture else []
        self._time, self._made = min(put.time, time.time()), []
        if file.kept:
            if not (was_offered and self._placer.keep(file.path, file.frame, extra=file.extra)):
                raise PrioQError(f"{file.path} changed while the task ran.")
        else:
            self._put_in_place(put, was_offered)
        placed = self._placed[file.path, put.digest] = self._made[-1]
        return placed, warnings

    def _put_in_place(self, put: Put, was_offered: bool) -> None:
        file, arrived = put.file, self._incoming.finish(put.digest)
        if was_offered:  # and the worker, which can judge it, did not keep it
            self._placer.keep(file.path, file.frame, mismatch=lambda _: "it differs from this job")
        folder, name = os.path.split(file.path)
        with self._placer.scratch(folder) as scratch:
            made = shutil.copyfile(arrived, scratch / name)  # so it takes on the folder's rights
            if self._grant.umask >= 0 and sys.platform != "win32":
                with contextlib.suppress(OSError):  # some shares have no modes
                    made.chmod(0o666 & ~self._grant.umask)
            self._placer.place(made, file.path, file.frame, extra=file.extra)
        arrived.unlink()

    def _tell(self, *news: task_messages.News, flush: bool = False) -> None:
        made = [each for each in news if isinstance(each, task_messages.Made)]
        self._made += (each.passenger for each in made)
        self._copy.tell(*(replace(e, time=self._time) if e in made else e for e in news))
