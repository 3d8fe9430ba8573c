"""Names for files and folders, made from what is known of a job."""

import re
from collections.abc import Collection, Mapping

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.file_versions import version_in
from prioq_gui.common.suggestions import guess
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import as_file_name, fill, names_used, without_separators

OF_A_JOB = ("name", "source", "project", "shot", "version", "camera", "date", "time")
OF_A_MOVIE = ("preset", "codec", "size", "width", "height")
_JOINERS = "._- "
_LIKENESS_OF_A_SLIP = 0.8
_GAP = "\0"


def job_values(planner: Planner) -> dict[str, str]:
    """A job's own field comes before a value of the same name that PrioQ works out."""
    request, stem = planner.request, planner.stem
    version = version_in(stem)
    head, _, tail = stem.rpartition(version) if version else (stem, "", "")
    values = {
        "name": request.name or stem,
        "source": stem,
        "project": request.project,
        "shot": (head.rstrip(_JOINERS) + tail).strip(_JOINERS),
        "version": version,
        "camera": planner.camera,
        "date": f"{planner.now:%Y-%m-%d}",
        "time": f"{planner.now:%H%M}",
    }
    return values | {normal_key(key): text for key, text in request.fields.items()}


def check_name(template: str) -> None:
    """Raise `BadInputError` for a file name that could be right for no job."""
    plain = fill(
        template.replace("{{", "").replace("}}", ""), dict.fromkeys(names_used(template), "")
    )
    if {*"{}"}.intersection(plain):
        raise BadInputError(
            f'The name "{template[:80]}" has a brace that belongs to no placeholder. '
            "Write one as {shot}, with no spaces."
        )
    if signs := [sign for sign in plain if without_separators(sign) != sign]:
        raise BadInputError(f"A file's name cannot have {signs[0]!r} in it.")


def _slip(typed: str, known: Collection[str]) -> str:
    """A question about the name that was meant. It spares a field such as "site" beside "size"."""
    same_letters = [name for name in known if sorted(name) == sorted(typed)]
    return guess(typed, same_letters) or guess(typed, known, likeness=_LIKENESS_OF_A_SLIP)


def fields_used(template: str) -> list[str]:
    """The placeholders that each job must bring. One that is nearly PrioQ's own is a slip."""
    known = (*OF_A_JOB, *OF_A_MOVIE)
    fields = sorted(names_used(template).difference(known))
    for name in fields:
        if near := _slip(name, known):
            raise BadInputError(f"There is no placeholder {{{name}}}. {near}")
    return fields


def check_placeholders(template: str, values: Collection[str]) -> None:
    for name in sorted(names_used(template).difference(values)):
        own = f"type {name}=… under Fields (--field {name}=VALUE)"
        if near := _slip(name, values):
            raise BadInputError(f"There is no placeholder {{{name}}}. {near} If not, {own}.")
        raise BadInputError(
            f"There is no placeholder {{{name}}} in this job. To give it one, {own}."
        )


def file_name(planner: Planner, template: str, values: Mapping[str, str]) -> str:
    """A placeholder that is empty is left out with one joining sign, and the job warns of it."""
    check_placeholders(template, values)
    text = fill(template, {key: value or _GAP for key, value in values.items()})
    name = as_file_name(re.sub(f"^({_GAP}[._ -]?)+|[._ -]?{_GAP}", "", text))
    if name and (empty := sorted(key for key in names_used(template) if not values[key])):
        planner.warnings.append(f"The job has no {' and no '.join(empty)}, so the name is {name}.")
    return name
