"""What the window asks of a team's queue: fair shares, its order, owners and machine time."""

from datetime import datetime

import msgspec

from prioq_gui.api import studio_requests as requests
from prioq_gui.api.export import usage_csv
from prioq_gui.api.studio import Fair, Shares, SortPlan, Usage, UsageKey
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.saving import save_file


class StudioModel:
    def __init__(self, connection: QueueConnection) -> None:
        self._send = connection.send

    async def shares(self, by: Fair | None = None) -> Shares:
        return await self._send(requests.GetShares(by))

    async def set_shares(self, by: Fair, weights: dict[str, float]) -> None:
        await self._send(requests.SetShares(weights, by))

    async def plan_sort(self, keep_priorities: bool) -> SortPlan:
        return await self._send(requests.PlanSort(keep_priorities))

    async def owners(self) -> list[str]:
        return await self._send(requests.GetOwners())

    async def give(self, to: str, jobs: list[int] | None, owner: str = "") -> list[int]:
        return await self._send(requests.Give(to, jobs, owner))

    async def unlock(self, jobs: list[int]) -> None:
        await self._send(requests.Unlock(jobs))

    async def usage(self, by: UsageKey, since: datetime | None) -> list[Usage]:
        return await self._send(requests.GetUsage(by, since))


async def save_usage(path: str, by: UsageKey, usage: list[Usage]) -> None:
    """As JSON if the file's name says so, and otherwise as CSV."""
    is_json = path.lower().endswith(".json")
    data = msgspec.json.encode(usage) if is_json else usage_csv(by, usage).encode("utf-8-sig")
    await save_file(path, data)
