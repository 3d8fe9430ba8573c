"""A job's request, with some of its fields changed."""

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.options import normal_key


def changed_request(live: LiveJob, changes: JobRequest, fields: list[str]) -> JobRequest:
    if unknown := set(fields).difference(JobRequest.__struct_fields__):
        raise BadInputError(f'A job has no field "{min(unknown)[:60]}".')
    old = live.request
    if not (old.file or old.command):  # a job from before requests were stored
        raise BadInputError(f"Job {live.id} cannot be edited. Add it again instead.")
    request = replace(old, **{field: getattr(changes, field) for field in fields})
    if "route" in fields and "stops" not in fields:
        request.stops = []
    if "fields" in fields:  # an empty value takes a field away
        request.fields = {key: text for key, text in (old.fields | changes.fields).items() if text}
    if "presets" in fields:
        gone = {name.casefold() for name in old.presets} - {e.casefold() for e in changes.presets}
        stay = (key for key in old.settings if key.rpartition(".")[0].casefold() not in gone)
        old = replace(old, settings={key: old.settings[key] for key in stay})
        request.settings = old.settings
    if "settings" in fields:
        outdated = [key for key in old.settings if any(_outdates(e, key) for e in changes.settings)]
        kept = {key: value for key, value in old.settings.items() if key not in outdated}
        request.settings = kept | changes.settings
    return request


def _outdates(new: str, old: str) -> bool:
    """One that names no stop is for every stop, so it also outdates those that name one."""
    return normal_key(new) in (normal_key(old), normal_key(old.rpartition(".")[2]))
