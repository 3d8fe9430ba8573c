"""Whose turn it is among the projects or owners that have work of one priority."""

import copy
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from prioq_gui.api.studio import Fair, share_name
from prioq_gui.common import limits
from prioq_gui.jobs.records import Job

_MOST_CREDIT = 1800.0  # seconds owed to one that could not use its turn, as behind a full lane
_TASK_MEMORY = 0.9  # the weight left to earlier tasks by each new one
_STARTUPS_PER_LEAD = 10
_LEAD_PER_CONTEST = 0.03
_LONGEST_LEAD = 600.0


@dataclass(eq=False, slots=True)
class _Contest:
    """All that compete at one priority."""

    priority: int
    since: float  # when more than one first had work
    accounts: dict[str, "Account"] = field(default_factory=dict)
    floor: float = 0.0  # the most that any had used when it was given a slot
    task_seconds: float = 1.0


@dataclass(eq=False, slots=True)
class Account:
    """One project's or owner's machine time at one priority, divided by its weight."""

    contest: _Contest
    name: str
    weight: float
    used: float = 0.0
    slots: int = 0  # that it has now
    entries: int = 0  # stops that wait, and tasks that run
    is_active: bool = False

    def standing(self, without: int = 0) -> float:
        """The lowest goes next. Running tasks count ahead, or one would take every free slot."""
        contest = self.contest
        ahead = (self.slots - without) * contest.task_seconds / self.weight
        return max(self.used, contest.floor - _MOST_CREDIT) + ahead


class FairShares:
    """One that arrives starts level with the others, so nobody saves up time by being away."""

    def __init__(self) -> None:
        self.by: Fair = "off"
        self._weights: Mapping[str, float] = {}
        self._contests: dict[int, _Contest] = {}
        self._entries: dict[Hashable, tuple[Account, int]] = {}
        self._busy: set[Account] = set()
        self._touched: set[Account] = set()
        self._now = 0.0

    def configure(self, by: Fair, weights: Mapping[str, float]) -> None:
        """After a change of `by`, everything must be entered again."""
        if by != self.by:
            self._contests, self._entries, self._busy, self._touched = {}, {}, set(), set()
        self.by, self._weights = by, {share_name(name): each for name, each in weights.items()}
        for contest in self._contests.values():
            for account in contest.accounts.values():
                account.weight = self._weights.get(account.name, 1.0)

    def copy(self, its_now: float, now: float) -> "FairShares":
        """The balances alone, for a scheduler whose clock differs."""
        self.advance(its_now)
        twin = FairShares()
        twin.by, twin._weights, twin._now = self.by, self._weights, now
        twin._contests = copy.deepcopy(self._contests)
        for contest in twin._contests.values():
            contest.since += now - its_now
            for account in contest.accounts.values():
                account.slots = account.entries = 0
                twin._touched.add(account)
        return twin

    def account_of(self, entry: Hashable) -> Account | None:
        found = self._entries.get(entry)
        return found[0] if found else None

    def enter(self, entry: Hashable, job: Job, slots: int = 0) -> Account | None:
        """Count a waiting stop or a running task for its job's present project or owner."""
        if self.by == "off":
            return None
        self.leave(entry)
        account = self._account_for(job)
        self._entries[entry] = account, slots
        self._count(account, 1, slots)
        return account

    def leave(self, entry: Hashable) -> None:
        if (found := self._entries.pop(entry, None)) is not None:
            self._count(found[0], -1, -found[1])

    def note_start(self, entry: Hashable) -> None:
        if (account := self.account_of(entry)) is not None:
            contest = account.contest
            account.used = max(account.used, contest.floor - _MOST_CREDIT)
            contest.floor = max(contest.floor, account.used)

    def note_end(self, entry: Hashable, seconds: float) -> None:
        if (account := self.account_of(entry)) is not None:
            contest = account.contest
            contest.task_seconds += (1 - _TASK_MEMORY) * (max(seconds, 0) - contest.task_seconds)

    def advance(self, now: float) -> None:
        """Charge for the time since the last call. Call it before slots are taken or freed."""
        seconds, self._now = max(now - self._now, 0), now
        for account in self._busy:
            account.used += seconds * account.slots / account.weight

    def review(self) -> None:
        """Take in who has come and gone. Between two calls, a stop may leave and return."""
        touched, self._touched = self._touched, set()
        changed = [each for each in touched if each.is_active != bool(each.entries)]
        for contest in {each.contest for each in touched if not (each.is_active and each.entries)}:
            staying = [e.used for e in contest.accounts.values() if e.is_active and e.entries]
            level = max(contest.floor, min(staying, default=0.0))
            contest.since = self._now if len(staying) < 2 else contest.since
            for account in (each for each in changed if each.contest is contest):
                account.is_active = bool(account.entries)
                account.used = max(account.used, level) if account.is_active else account.used
            # One that has had more than the others is remembered, or it could shed that by a pause.
            kept = (e for e in contest.accounts.values() if e.entries or e.used > level)
            contest.accounts = {each.name: each for each in kept}
            if not any(each.entries for each in contest.accounts.values()):
                del self._contests[contest.priority]

    def wait_to_take_over(self, waiting: Hashable, run: Hashable, startup: float) -> float:
        """The seconds until a render should give way to a stop of its priority; perhaps infinite.

        Each change costs a start of the renderer, so turns grow longer as the contest goes on.
        """
        behind, (ahead, slots) = self._entries[waiting][0], self._entries[run]
        gain = ahead.slots / ahead.weight - behind.slots / behind.weight
        if ahead.contest is not behind.contest or gain <= 0:
            return math.inf
        grown = min(_LEAD_PER_CONTEST * (self._now - ahead.contest.since), _LONGEST_LEAD)
        allowed = max(_STARTUPS_PER_LEAD * startup, grown) / max(ahead.weight, behind.weight)
        return max(allowed - ahead.standing(without=slots) + behind.standing(), 0) / gain

    def _account_for(self, job: Job) -> Account:
        if job.priority not in self._contests:
            self._contests[job.priority] = _Contest(job.priority, self._now)
        contest, name = self._contests[job.priority], share_name(getattr(job, self.by))
        if name not in contest.accounts and len(contest.accounts) >= limits.FAIR_SHARES:
            name = ""
        if name not in contest.accounts:
            contest.accounts[name] = Account(contest, name, self._weights.get(name, 1.0))
        return contest.accounts[name]

    def _count(self, account: Account, entries: int, slots: int) -> None:
        account.entries += entries
        account.slots += slots
        self._touched.add(account)
        if account.slots:
            self._busy.add(account)
        else:
            self._busy.discard(account)
