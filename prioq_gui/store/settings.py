"""The user's settings, in one JSON file."""

from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec
from msgspec import Meta

from prioq_gui.api.machine_needs import parse_tags
from prioq_gui.api.routes import Value
from prioq_gui.api.studio import Fair, share_name
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.hours import parse_hours
from prioq_gui.common.parsing import parse_switch
from prioq_gui.common.suggestions import suggestion
from prioq_gui.home import Home
from prioq_gui.jobs.records import Lane
from prioq_gui.store.documents import Document, load_document, save_document

# The keys of `prioq config`, and what each takes.
_CONFIG_KEYS = {
    "slots": f"a whole number from 0 to {limits.SLOTS}",
    "hours": "working hours, or nothing for always",
    "tags": "words that jobs can ask for, such as gpu",
    "fair": "project, owner or off",
    "max_jobs": "a whole number, 1 or more",
    "idle_seconds": "a number of seconds, 1 or more",
    "low_priority": "true or false",
    "previews": "true or false",
    "flag_frames": "true or false",
    "notify": "true or false",
    "keep_days": "a number of days, 0 or more",
    "earlier_gb": "a number of gigabytes, 0 or more",
    "guest_gb": "a number of gigabytes, 0 or more",
    "silent_seconds": "a number of seconds, 1 or more",
    "missing_seconds": "a number of seconds from 0 to 86400",
    "stall_seconds": "a number of seconds from 1 to 600",
    "lost_seconds": "a number of seconds from 3 to 3600",
    "countdown_seconds": "a number of seconds from 1 to 86400",
    "sleep_command": "a line for the shell, or nothing for the system's own way",
    "shutdown_command": "a line for the shell, or nothing for the system's own way",
}


class Settings(Document, kw_only=True, frozen=True):
    slots: Annotated[int, Meta(ge=0, le=limits.SLOTS)] = 4
    hours: str = ""
    tags: str = ""
    fair: Fair = "off"
    weights: dict[str, Annotated[float, Meta(ge=limits.LEAST_WEIGHT, le=limits.MOST_WEIGHT)]] = (
        msgspec.field(default_factory=dict)
    )
    max_jobs: Annotated[int, Meta(ge=1)] = 100_000
    idle_seconds: Annotated[float, Meta(ge=1, le=1e9)] = 300
    low_priority: bool = True
    previews: bool = True
    flag_frames: bool = True
    notify: bool = True
    keep_days: Annotated[float, Meta(ge=0, le=1e6)] = 30
    earlier_gb: Annotated[float, Meta(ge=0, le=1e6)] = 5
    guest_gb: Annotated[float, Meta(ge=0, le=1e6)] = 50
    silent_seconds: Annotated[float, Meta(ge=1, le=1e9)] = 120
    missing_seconds: Annotated[float, Meta(ge=0, le=86400)] = 20
    stall_seconds: Annotated[float, Meta(ge=1, le=600)] = 20
    lost_seconds: Annotated[float, Meta(ge=3, le=3600)] = 20
    countdown_seconds: Annotated[float, Meta(ge=1, le=86400)] = 60
    sleep_command: str = ""
    shutdown_command: str = ""
    paused: bool = False
    lanes: dict[str, Lane] = msgspec.field(default_factory=dict)
    # The paths that the user has chosen. In the file, each is a key of its own.
    programs: dict[str, str] = msgspec.field(default_factory=dict)
    dismissed_notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            parse_hours(self.hours)
            parse_tags(self.tags)
        except BadInputError as error:  # so that a file edited by hand counts as damaged
            raise ValueError(error) from None

    def has(self, key: str) -> bool:
        """Whether this is one of PrioQ's own keys, which no program's name can stand for."""
        return setting_key(key) in self.__struct_fields__

    def listed(self, programs: Iterable[str]) -> dict[str, Value]:
        paths = {name: self.programs.get(name, "") for name in programs if not self.has(name)}
        return {key: getattr(self, key) for key in _CONFIG_KEYS} | paths

    def with_program(self, name: str, path: str) -> "Settings":
        return msgspec.structs.replace(self, programs=self.programs | {name: path})

    def with_value(self, key: str, value: Value, programs: Iterable[str] = ()) -> "Settings":
        """A copy with one setting changed. Typed text is read as the setting's own type."""
        key = setting_key(key)
        if key not in _CONFIG_KEYS:
            hint = suggestion(key, [*_CONFIG_KEYS, *programs])
            raise BadInputError(f'There is no setting "{key}". {hint}')
        if isinstance(getattr(self, key), bool):
            value = parse_switch(str(value))
        elif key == "hours":
            value = str(parse_hours(str(value)))
        elif key == "fair":
            value = str(value).strip().lower()
        try:
            return msgspec.convert(msgspec.to_builtins(self) | {key: value}, Settings, strict=False)
        except msgspec.ValidationError:
            raise BadInputError(
                f'The setting {key} takes {_CONFIG_KEYS[key]}, not "{value}".'
            ) from None

    def with_weights(self, changed: Mapping[str, float]) -> "Settings":
        for name, weight in changed.items():
            if len(name) > limits.NAME_CHARACTERS:
                raise BadInputError(f"A name has at most {limits.NAME_CHARACTERS} characters.")
            if not limits.LEAST_WEIGHT <= weight <= limits.MOST_WEIGHT:
                raise BadInputError(
                    f"A weight is from {limits.LEAST_WEIGHT:g} to {limits.MOST_WEIGHT:g}, "
                    f"not {weight:g}. To stop someone's jobs, hold them."
                )
        named = {share_name(e[0]): e for e in (*self.weights.items(), *changed.items())}
        weights = {name.strip(): weight for name, weight in named.values() if weight != 1}
        if len(weights) > limits.WEIGHTS:
            raise BadInputError(f"There can be at most {limits.WEIGHTS:,} weights.")
        return msgspec.structs.replace(self, weights=weights)

    def with_lane(self, name: str, lane: Lane) -> "Settings":
        if not name.strip() or name != name.strip() or len(name) > limits.NAME_CHARACTERS:
            raise BadInputError(
                f"A lane's name has 1 to {limits.NAME_CHARACTERS} characters, "
                "and no space at either end."
            )
        if lane.limit is not None and not 0 <= lane.limit <= limits.LANE_LIMIT:
            raise BadInputError(
                f"A lane's limit is from 0 to {limits.LANE_LIMIT:,}, not {lane.limit}."
            )
        if not 0 <= lane.gap <= limits.TIMEOUT:
            raise BadInputError(f"A lane's gap is from 0 to {limits.TIMEOUT:,} seconds.")
        lanes = self.lanes | {name: lane}
        if len(lanes) > limits.LANES:
            raise BadInputError(f"There can be at most {limits.LANES:,} lanes.")
        return msgspec.structs.replace(self, lanes=lanes)

    def without_lane(self, name: str) -> "Settings":
        if name not in self.lanes:
            raise BadInputError(f'There is no lane "{name}".')
        lanes = {other: lane for other, lane in self.lanes.items() if other != name}
        return msgspec.structs.replace(self, lanes=lanes)


def setting_key(typed: str) -> str:
    return typed.lower().replace("-", "_")


def load_settings(home: Home, first_lanes: dict[str, Lane]) -> Settings:
    """`first_lanes` are those of a user whose file lists none yet."""
    path = home.config / "settings.json"
    settings = load_document(path, Settings, home.data / "damaged")
    stored = msgspec.json.decode(path.read_bytes()) if path.exists() else {}
    return msgspec.structs.replace(
        settings,
        lanes=settings.lanes if "lanes" in stored else first_lanes,
        programs={
            name: path
            for name, path in stored.items()
            if isinstance(path, str) and not settings.has(name)
        },
    )


def save_settings(home: Home, settings: Settings) -> None:
    stored = msgspec.to_builtins(settings)
    programs = stored.pop("programs")
    save_document(home.config / "settings.json", stored | programs)
