"""The watch folders: which there are, and whether a rule makes sense."""

import os
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.api.filtering import checked_query
from prioq_gui.api.watches import FILE_FIELDS, GROUPINGS, WatchRule, WatchView
from prioq_gui.common import limits
from prioq_gui.common.drives import drives_of
from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.presets import check_fields
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.service.watch.scanner import Scanner
from prioq_gui.service.watch.watcher import Watcher, request_for
from prioq_gui.store.watch_store import StoredWatch, WatchStore


class Watches:
    def __init__(self, queue: Queue, intake: Intake) -> None:
        self._queue = queue
        self._intake = intake
        self._store = WatchStore(queue.home.data)
        queue.store.find_damage()
        self._watchers = {
            watch: Watcher(queue, intake, self._store, watch) for watch in self._store.ids()
        }

    @property
    def is_busy(self) -> bool:
        return any(watcher.is_busy for watcher in self._watchers.values())

    def close(self) -> None:
        self._store.close()

    def views(self) -> list[WatchView]:
        return [watcher.view for watcher in self._watchers.values()]

    def rule_of(self, folder: str) -> WatchRule | None:
        rules = (watcher.backlog.rule for watcher in self._watchers.values())
        return next((rule for rule in rules if rule.folder == folder), None)

    def find(self, watch: int) -> Watcher:
        if watch not in self._watchers:
            raise BadInputError(f"There is no watch folder {watch}.")
        return self._watchers[watch]

    async def add(self, rule: WatchRule, environment: dict[str, str], new_only: bool) -> int:
        validate.check_environment(environment)
        rule = await self._checked(rule)
        if not await off_thread(rule.folder, os.path.isdir, rule.folder):
            raise BadInputError(f"There is no folder {rule.folder}.")
        folders = [rule.folder, *filter(None, (rule.output, rule.deliver))]
        self._queue.drives_seen.add(await off_thread(rule.folder, drives_of, folders))
        present = await Scanner(self._queue).look_into(rule) if new_only else {}
        for watcher in self._watchers.values():
            ours, theirs = Path(rule.folder), Path(watcher.backlog.rule.folder)
            if watcher.backlog.rule == rule:  # as when a request is sent again
                return watcher.id
            if ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
                raise BadInputError(
                    f"Watch folder {watcher.id} is {theirs}, so files would be taken twice. "
                    "Change or remove that one."
                )
        if len(self._watchers) >= limits.WATCHES:
            raise BadInputError(f"There can be at most {limits.WATCHES} watch folders.")
        with self._store.saving():
            watch = self._store.put(None, StoredWatch(rule, environment))
            self._store.see(watch, {path: source.stamp for path, source in present.items()})
        self._watchers[watch] = Watcher(self._queue, self._intake, self._store, watch)
        return watch

    async def change(self, watch: int, rule: WatchRule) -> None:
        rule = await self._checked(rule)
        if rule.folder != self.find(watch).backlog.rule.folder:
            raise BadInputError("To watch another folder, add it and remove this one.")
        self.find(watch).set_rule(rule)

    def remove(self, watch: int) -> None:
        watcher = self.find(watch)
        with self._store.saving():
            self._store.delete(watch)
        watcher.close()
        del self._watchers[watch]
        self._queue.wake()

    async def _checked(self, rule: WatchRule) -> WatchRule:
        validate.check_request(request_for(rule, rule.folder or "."))
        for path in (rule.folder, *filter(None, (rule.output, rule.deliver))):
            if not os.path.isabs(path):
                raise BadInputError(f'Give the full path of the folder, not "{path}".')
        for name, count in (("batch size", rule.batch), ("capacity", rule.capacity)):
            if count is not None and count < 1:
                raise BadInputError(f"The {name} must be 1 or more, not {count}.")
        if not (0 <= rule.quiet <= limits.TIMEOUT and abs(rule.interval) <= limits.TIMEOUT):
            raise BadInputError(f"The times must be from 0 to {limits.TIMEOUT:,} seconds.")
        if rule.repeat and rule.interval == 0:
            raise BadInputError("Repeating needs an interval, or the jobs would never stop coming.")
        if rule.group_by not in GROUPINGS:
            if "$" not in rule.group_by:
                raise BadInputError(
                    f"Group by {', '.join(filter(None, GROUPINGS))} or an expression such as "
                    f'$parts[1], not "{rule.group_by[:60]}".'
                )
            checked_query(rule.group_by, FILE_FIELDS)
        if rule.route:
            (await self._intake.library()).route(rule.route)
        for name in rule.presets:
            check_fields((await self._intake.library()).presets.find(name), rule.fields)
        return replace(
            rule,
            folder=os.path.normpath(rule.folder),
            priority=validate.checked_priority(rule.priority),
        )
