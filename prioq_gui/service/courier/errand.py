"""Which of this computer's files a guest's request needs, and where it lets results go."""

import os
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from prioq_gui.api.found import Found
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import DraftJob, Survey
from prioq_gui.api.routes import Value
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.common.errors import BadInputError, PrioQError, UnsharedError
from prioq_gui.common.paths import foreign_path, translate
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.blender.scenes import BlendFile
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.file_types import VIDEOS, extension_of
from prioq_gui.recipes.media.sequences import Folders
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.planning.survey import survey
from prioq_gui.service.courier.host_line import HostLine, Report
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.off_thread import off_thread
from prioq_gui.store.courier_ledger import CourierLedger


@dataclass
class Errand:
    line: HostLine
    shared: list[SharedFolder]
    library: Library
    inspector: Inspector
    environment: dict[str, str]
    report: Report
    ledger: CourierLedger
    # By each source or extra file that has to go, the files and folders that make it up.
    needs: dict[str, list[str]] = field(default_factory=dict)
    _folders_of: dict[str, list[str]] = field(default_factory=dict)  # by source

    def looks_shared(self, path: str) -> bool:
        names = [(name, each.path) for each in self.shared for name in (each.path, *each.aliases)]
        return translate(foreign_path(path), names) is not None

    async def survey(self, request: Survey) -> Found:
        return await off_thread(request.cwd, survey, request, self.library, Folders())

    def with_full_paths(self, job: JobRequest, cwd: str) -> JobRequest:
        def full(path: str) -> str:
            return path and os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))

        def settled(settings: dict[str, Value]) -> dict[str, Value]:
            files = self._typed(settings, "file")
            return settings | {key: full(path) for key, path in files.items()}

        return replace(
            job,
            file=full(job.file),
            output=full(job.output),
            deliver=full(job.deliver),
            settings=settled(job.settings),
            stops=[replace(stop, settings=settled(stop.settings)) for stop in job.stops],
        )

    def extra_files(self, job: JobRequest) -> list[str]:
        """Its sound, watermark and LUT."""
        return self._named(job, "file")

    def folders_for(self, job: JobRequest) -> list[str]:
        """Where the job's results may be written: where it says, or else where its source does."""
        own = self._folders_of.get(job.file, [os.path.dirname(job.file)])
        named = [job.output, job.deliver, *self._named(job, "folder")]
        folders = filter(os.path.isabs, [*named, *([] if job.output else own)])
        return [e for e in dict.fromkeys(map(_fixed_part, folders)) if os.path.dirname(e) != e]

    async def take_extras(self, paths: list[str]) -> None:
        for path in (path for path in paths if not self.looks_shared(path)):
            if not await off_thread(path, os.path.isfile, path):
                raise BadInputError(f"There is no file {path}.")
            self.needs.setdefault(path, [path])

    async def take_sources(self, paths: list[str]) -> dict[str, PrioQError]:
        """Returns why each of those that cannot go cannot."""
        own = [e for e in dict.fromkeys(paths) if e not in self.needs and await self._must_go(e)]
        problems: dict[str, PrioQError] = {}
        for path in own:
            recipe = self.library.recipe_for(path)
            if not (recipe and recipe.travels) and await off_thread(path, os.path.isfile, path):
                problems[path] = BadInputError(
                    f"The host cannot see {path}, and only Blender scenes, videos and pictures "
                    "can be sent to it. Use a shared folder."
                )
            elif extension_of(path) in VIDEOS and await off_thread(path, _has_content, path):
                self.needs[path] = [path]  # so this computer needs no ffmpeg
        unread = [path for path in own if path not in problems and path not in self.needs]
        found = await self.inspector.inspect_all(
            unread, self.library, self.environment, self.report
        )
        for path, source in found.items():
            if isinstance(source, PrioQError):
                problems[path] = source
            else:
                self.needs[path] = [*(each.path for each in files_of(source)), *source.reads]
                self._folders_of[path] = [os.path.dirname(path), *_output_folders(source)]
        return problems

    async def _must_go(self, path: str) -> bool:
        """A file in a shared folder does only if it names one that is not."""
        if not self.looks_shared(path):
            return True
        try:
            await self.line.ask(DraftJob(JobRequest(file=path), ""), self.report)
        except PrioQError as error:
            return isinstance(error, UnsharedError)
        return False

    def _named(self, job: JobRequest, kind: str) -> list[str]:
        every = [job.settings, *(stop.settings for stop in job.stops)]
        return [path for settings in every for path in self._typed(settings, kind).values()]

    def _typed(self, settings: dict[str, Value], kind: str) -> dict[str, str]:
        recipes = self.library.catalog().recipes if settings else []
        keys = {option.key for each in recipes for option in each.options if option.type == kind}
        return {
            key: value
            for key, value in settings.items()
            if isinstance(value, str) and value and normal_key(key.rpartition(".")[2]) in keys
        }


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _output_folders(source: Source) -> list[str]:
    if "blend" not in source.facts:
        return []
    scenes = msgspec.convert(source.facts["blend"], BlendFile).scenes
    outputs = [e for scene in scenes for e in (scene.outputs, *scene.outputs_by_camera.values())]
    return [file.folder for each in filter(None, outputs) for file in (each.main, *each.passes)]


def _fixed_part(folder: str) -> str:
    """Up to the first name with a placeholder in it, which the host fills in."""
    while {*"{\ue000"}.intersection(folder):
        folder = os.path.dirname(folder)
    return os.path.normpath(folder)
