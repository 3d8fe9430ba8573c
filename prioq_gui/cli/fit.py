"""`prioq fit`: the ways to have jobs ready by a time."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import get_args

import click
import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.fit import Fit, Offer, Way
from prioq_gui.cli.output import print_json, progress_line, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.parsing import parse_due


@click.command("fit")
@click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")
@click.option("--by", required=True, metavar="TIME", help="Such as 09:00 or 2030-01-31 09:00.")
@click.option("--yes", "-y", is_flag=True, help="Carry out the first offer.")
@click.option("--way", type=click.Choice(get_args(Way)[1:]), help="Consider only this offer.")
@click.option("--pictures", is_flag=True, help="Show part of a frame with fewer samples, and all.")
@click.option("--json", "as_json", is_flag=True, help="For scripts.")
def fit_command(
    job_ids: tuple[int, ...], by: str, yes: bool, way: str | None, pictures: bool, as_json: bool
) -> None:
    """Show how jobs can be ready by a time. Nothing changes without --yes."""
    jobs, time = list(job_ids), parse_due(by, datetime.now()).astimezone()
    with Client() as client:
        with progress_line() as show:
            fit = client.send(protocol.PlanFit(jobs, time), show)
        fit.offers = [offer for offer in fit.offers if way is None or offer.way in (way, "as-is")]
        shown = _pictures(client, fit) if pictures else []
        if yes and fit.offers:
            fit.warnings += client.send(protocol.ApplyFit(jobs, time, fit.offers[0])).warnings
    is_applied = yes and bool(fit.offers)
    if as_json:
        print_json(msgspec.to_builtins(fit) | {"applied": is_applied, "pictures": shown})
    else:
        _print(fit, is_applied, shown)
    for warning in fit.warnings:
        warn(warning)
    if not fit.offers:
        raise PrioQError(
            f"Nothing on offer is ready by {short_time(time)}, so nothing was changed. "
            "Choose a later time, fewer frames or a smaller size."
        )


def _print(fit: Fit, is_applied: bool, pictures: list[str]) -> None:
    if not fit.offers or fit.offers[0].way != "as-is":
        say(f"As things are, the work is ready at {short_time(fit.ready_time)}.")
    for offer in fit.offers[:1] if is_applied else fit.offers:
        say(f"{offer.way}: {offer.text} {_outcome(offer)}")
    for path in pictures:
        say(path)
    if is_applied:
        say(f"That is now the plan, and the work is due at {short_time(fit.by)}.")
    elif fit.offers:
        say("To carry out the first offer, add --yes. --way chooses another.")


def _outcome(offer: Offer) -> str:
    late = f" {', '.join(offer.makes_late)} would then be late." if offer.makes_late else ""
    return f"Ready at {short_time(offer.ready_time)}.{late}"


def _pictures(client: Client, fit: Fit) -> list[str]:
    """The paths of two JPEGs of the job that would lose the most."""
    lowered = [job for offer in fit.offers for job in offer.jobs if job.samples < job.full_samples]
    if not lowered:
        fit.warnings.append("No offer lowers the samples, so there are no pictures to compare.")
        return []
    job, folder = min(lowered, key=lambda each: each.samples), tempfile.mkdtemp(prefix="prioq-fit-")
    paths = [Path(folder, f"{count}-samples.jpg") for count in (job.samples, job.full_samples)]
    for path, jpeg in zip(
        paths, client.send(protocol.ShowSamples(job.id, job.samples)), strict=True
    ):
        path.write_bytes(jpeg)
    return [*map(str, paths)]
