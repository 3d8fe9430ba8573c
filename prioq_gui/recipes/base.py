"""What every recipe provides."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from prioq_gui.api.routes import Option, RecipeInfo, RouteStop
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.jobs.task_messages import TaskOrder
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import Program
from prioq_gui.recipes.running.task import RunningTask

Settings = dict[str, Any]

STARTING_SECONDS = 0.7  # the least `Stop.effort` of a stop without frames

PASS_ON = Option(
    key="pass_on",
    label="Send on what arrived",
    type="switch",
    default=False,
    help="The next stop gets this stop's input, in place of what it makes.",
)


class Recipe(ABC):
    """`plan` runs in the queue process, so import heavy libraries inside `inspect` and `run`."""

    name: str
    title: str
    description: str = ""
    extensions: Sequence[str] = ()  # lower case, with the dot; none means any file
    options: Sequence[Option] = ()
    programs: Sequence[Program] = ()  # a machine must have these to run its tasks
    lane: str = ""
    lane_limit: int = 1
    lane_per_machine: bool = True
    runs_scripts: bool = False  # its files can hold code, so a guest or a watch folder needs leave
    in_order: bool = False  # one task makes all its frames, from the lowest up
    chunk: int = 0  # frames in each task; 0 lets the queue choose

    # The attributes below are not public.
    untested: bool = False
    renders: bool = False  # as a route's first stop, it stands for any renderer
    lane_is_a_setting: bool = False  # its lane starts in the user's settings, and can be removed
    relative_paths_advice: str = "Make its paths relative."  # for `Source.fixed_reads`
    relinks: bool = False  # it finds its `Source.reads` where Locate says that they are now
    travels: bool = False  # it knows all that it reads, so it can run on copies of that
    route_options: Sequence[str] = ()  # the keys of those on which `following_stops` depends
    has_drafts: bool = False  # it obeys `JobRequest.draft`, and the setting "coarse_first"
    several: Sequence[str] = ()  # the keys of options that take a list of `Source.choices`
    incidental: Sequence[str] = ()  # the keys of a stop's settings that leave its results the same
    # After an edit, its `Stop.earlier` has the files of a stop that was the same, or of any of its.
    takes_over: Literal["", "same", "any"] = ""
    takes_branches: bool = False  # it can follow several stops
    # The keys of options that came after 0.1.0. Given with no stop's name, such a key goes to the
    # stops of other recipes if any has it, as it did then.
    later_options: Sequence[str] = ()

    @property
    def light(self) -> bool:
        """Whether `inspect` uses no decoder or program, and so needs no process of its own."""
        return not self.programs

    def info(self) -> RecipeInfo:
        return RecipeInfo(
            name=self.name,
            title=self.title,
            description=self.description,
            extensions=list(self.extensions),
            options=list(self.options),
            untested=self.untested,
        )

    def takes(self, cargo: Cargo) -> bool:
        return not self.extensions or cargo.extension in self.extensions

    def inspect(self, path: str, tools: Tools) -> Source:
        """Describe a dropped file, or refuse it with `BadInputError`."""
        return Source(kind=self.name, path=path, name=os.path.basename(path), summary=self.title)

    def check_settings(self, settings: Settings) -> None:  # noqa: B027
        """Raise `BadInputError` for settings that could work with no file."""

    def suits(self, key: str, settings: Settings) -> bool:
        """Whether a setting that is given for every stop can apply to one with these."""
        return True

    def is_whole(self, path: str, tools: Tools) -> bool:
        """False for a file whose copy has not finished, as far as its contents can tell."""
        return True

    def default_route(self, source: Source) -> str:
        return self.name

    def split(self, source: Source, settings: Settings) -> dict[str, Settings]:
        """The jobs that one request stands for: by label, the settings in which each differs."""
        return {}

    def following_stops(self, source: Source, settings: Settings) -> list[RouteStop]:
        """Stops that the file itself asks for, which a route gains if it lacks their recipes."""
        return []

    def essentials(self, stop: Stop) -> object:
        """Equal for two stops if what one has made will do for the other, frame by frame."""
        return {key: value for key, value in stop.settings.items() if key not in self.incidental}

    def patching(self, stop: Stop, other: Stop) -> Stop:
        """The stop, set to make its frames from the file that `other` was planned for."""
        return stop

    def own_values(self, source: Source, settings: Settings) -> dict[str, str]:
        """By key, what the file itself has for the settings that are left as they are."""
        return {}

    def other_inputs(self, order: TaskOrder) -> list[str]:
        """What a task that `travels` reads, beside the source and the files that arrive."""
        return []

    def time_frames(self, task: RunningTask, is_busy: bool) -> FrameCost:
        """What a frame costs alone, even if other tasks run. Called if the stop has `samples`."""
        raise NotImplementedError

    def show_samples(self, task: RunningTask, samples: int) -> list[bytes]:
        """JPEGs of part of a frame, with these samples and with the stop's. Likewise."""
        raise NotImplementedError

    def check_programs(self, stop: Stop, tools: Tools) -> None:
        """Raise `MissingProgramError` unless this computer could do the stop as it is planned."""
        for program in self.programs:
            tools.find(program)

    def sound_settings(self, source: Source, stop: Stop) -> Settings | None:
        """What `mix_sound` needs as the setting "sound", if the file of this stop has any."""
        return None

    def opening_command(self, source: Source, stop: Stop, is_trusted: bool) -> list[str]:
        """To open the file for a person to work on, or nothing if the recipe cannot."""
        return []

    def mix_sound(self, task: RunningTask, first: int, last: int, folder: Path) -> Path:
        """Write the source's sound over these frames. Called if the cargo's facts have "sound"."""
        raise NotImplementedError

    @abstractmethod
    def plan(self, planner: Planner, settings: Settings) -> Stop:
        """Decide the stop's outputs, and set `planner.cargo` to what rides on."""

    @abstractmethod
    def run(self, task: RunningTask) -> None:
        """Do the work. `BadInputError` fails it for good; `PrioQError` allows a retry."""
