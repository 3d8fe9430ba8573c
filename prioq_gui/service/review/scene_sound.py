"""The sound of a scene, which its renderer mixes once for the viewer and for cuts."""

import asyncio
import os
import weakref
from pathlib import Path

import msgspec
from msgspec.structs import replace

from prioq_gui.jobs.clips import Clip
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.base import Settings
from prioq_gui.service.attempts.prepare import order_for
from prioq_gui.service.server.context import Context

_mixing = weakref.WeakValueDictionary[Path, asyncio.Lock]()


async def sound_settings(context: Context, live: LiveJob) -> Settings | None:
    plan = live.job.plan
    if not (plan.stops[0].frames and plan.time):  # an earlier release stored other facts
        return None
    recipe = (await context.app.intake.library()).recipes.get(plan.stops[0].recipe)
    return recipe.sound_settings(plan.source, plan.stops[0]) if recipe else None


async def mixed_sound(context: Context, live: LiveJob, clip: Clip) -> str:
    """The path of the mix, or nothing if the scene is silent."""
    if (settings := await sound_settings(context, live)) is None:
        return ""
    queue = context.queue
    target = queue.home.job_folder(live.id) / f"sound-{live.edition}.flac"
    async with _mixing.setdefault(target, asyncio.Lock()):
        if not target.exists():
            access = context.app.rights.admit(live)
            order = order_for(queue.home, live, 0, f"{live.id}-sound", queue.settings.programs)
            order.stop = replace(order.stop, settings=order.stop.settings | {"sound": settings})
            order.news_file, order.within = os.devnull, access.paths if access else None
            await context.inspector.ask(
                ["sound", str(clip.first), str(clip.first + clip.length - 1), str(target)],
                queue.store.environment(live.job),
                type(None),
                live.job.plan.source.path,
                msgspec.json.encode(order),
            )
    return str(target)
