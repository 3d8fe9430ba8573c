"""Requests that try a preset out, and save it."""

import asyncio

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.routes import PresetLook
from prioq_gui.recipes.encode.trial import plan_trial
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.server.context import Context


async def save(context: Context, request: protocol.SavePreset) -> None:
    library = await context.app.intake.library()
    await asyncio.to_thread(lambda: library.presets.save(request.preset, request.replace))


async def try_out(context: Context, request: protocol.TryPreset) -> PresetLook:
    library, cache = await context.app.intake.library(), str(context.queue.home.cache)
    trial = await off_thread(
        cache, lambda: plan_trial(library.presets.checked(request.preset), request.sample, cache)
    )
    programs = msgspec.json.encode(context.queue.settings.programs).decode()
    return await context.inspector.ask(
        ["preset", programs], request.environment, PresetLook, given=msgspec.json.encode(trial)
    )
