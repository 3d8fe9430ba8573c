"""`prioq weight`, `sort`, `give`, `unlock` and `usage`."""

import sys
from datetime import datetime

import click

from prioq_gui.api import studio_requests as requests
from prioq_gui.api.export import usage_csv
from prioq_gui.api.studio import SortedJob, SortPlan, UsageKey, share_name, usage_title
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import duration, print_ids, print_json, print_table, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_since, parse_weight
from prioq_gui.common.suggestions import guess
from prioq_gui.common.wording import counted

_BAR_CHARACTERS = 30


@click.command("weight", context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False)
@click.argument("number", required=False, metavar="[N]")
@json_flag
def weight_command(name: str | None, number: str | None, as_json: bool) -> None:
    """Set a project's or owner's fair share, which is 1 by default. Alone, list the weights."""
    if name is not None and number is None:
        raise BadInputError(f'Give "{name[:60]}" a weight too, such as 2.')
    with Client() as client:
        shares = client.send(requests.GetShares())
        if name is not None and number is not None:
            client.send(requests.SetShares({name: parse_weight(number)}))
            if shares.by != "off" and share_name(name) not in map(share_name, shares.weights):
                hint = guess(name, shares.weights, '"{}"')
                warn(f'No job in the queue has the {shares.by} "{name}" yet. {hint}'.strip())
            shares = client.send(requests.GetShares())
    if as_json:
        print_json(shares)
    elif name is None:
        rows = [(each or "(none)", f"{weight:g}") for each, weight in shares.weights.items()]
        print_table([("NAME", "WEIGHT"), *rows] if rows else [])
    if shares.by == "off":
        warn("Fair shares are off. To turn them on: prioq config set fair project (or owner)")


@click.command("sort")
@click.option("--by", type=click.Choice(["due"], case_sensitive=False), default="due")
@click.option("--keep-priorities", is_flag=True, help="Reorder only within each priority.")
@click.option("--dry-run", is_flag=True, help="Show the result, and change nothing.")
@click.option("--undo", is_flag=True, help="Put back what the last sort moved.")
@json_flag
def sort_command(by: str, keep_priorities: bool, dry_run: bool, undo: bool, as_json: bool) -> None:
    """Reorder the queue so that the fewest jobs are late."""
    if undo and (keep_priorities or dry_run or as_json):
        raise BadInputError("--undo goes alone.")
    with Client() as client:
        if undo:
            return print_ids(client.send(requests.UndoSort()))
        plan = client.send(requests.PlanSort(keep_priorities))
        if plan.first and not dry_run:
            client.send(requests.Sort(plan.first))
    return print_json(plan) if as_json else _print_plan(plan, dry_run)


def _print_plan(plan: SortPlan, is_dry: bool) -> None:
    if not plan.first:
        return say(f"No other order is better. Late: {counted(plan.late, 'job')}.")
    print_table([("ID", "PRIORITY", "DUE", "READY", "", "NAME"), *map(_row, plan.jobs)])
    then = "Nothing was changed." if is_dry else "To undo: prioq sort --undo"
    before = "as before" if plan.late == plan.new_late else f"in place of {plan.late}"
    return say(f"Late: {counted(plan.new_late, 'job')}, {before}. {then}")


def _row(job: SortedJob) -> tuple[str, ...]:
    raised = f" (was {job.priority})" if job.new_priority != job.priority else ""
    return (
        str(job.id),
        f"{job.new_priority}{raised}",
        short_time(job.due),
        short_time(job.new_ready_time),
        job.outcome,
        job.name,
    )


@click.command("give")
@click.argument("job_ids", type=int, nargs=-1, metavar="[ID]...")
@click.option("--from", "owner", default="", metavar="NAME", help="Every job of this owner.")
@click.option("--to", required=True, metavar="NAME", help="A guest, or the host's user name.")
def give_command(job_ids: tuple[int, ...], owner: str, to: str) -> None:
    """Give jobs to another owner, and print their ids."""
    with Client() as client:
        print_ids(client.send(requests.Give(to, list(job_ids) or None, owner)))


@click.command("unlock")
@click.argument("job_ids", type=int, nargs=-1, required=True, metavar="ID...")
def unlock_command(job_ids: tuple[int, ...]) -> None:
    """Let the artists change again what a supervisor has decided about these jobs."""
    with Client() as client:
        client.send(requests.Unlock(list(job_ids)))


@click.command("usage")
@click.option(
    "--by",
    type=click.Choice(["project", "owner", "machine"], case_sensitive=False),
    default="project",
)
@click.option("--since", metavar="TIME", help="Such as 7d, yesterday, monday or 2030-01-31.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@json_flag
def usage_command(by: UsageKey, since: str | None, as_csv: bool, as_json: bool) -> None:
    """Show the machine time that each project, owner or machine has had."""
    if as_csv and as_json:
        raise BadInputError("Choose either --csv or --json.")
    start = None if since is None else parse_since(since, datetime.now())
    with Client() as client:
        usage = client.send(requests.GetUsage(by, start))
    if as_json:
        print_json(usage)
    elif as_csv:
        sys.stdout.buffer.write(usage_csv(by, usage).encode("utf-8-sig"))
    elif not (total := sum(each.seconds for each in usage)):
        say("Nothing has run in that time.")
    else:
        rows = [
            (
                usage_title(by, each.name),
                duration(each.seconds),
                f"{each.seconds / total:.0%}",
                "#" * round(_BAR_CHARACTERS * each.seconds / usage[0].seconds),
            )
            for each in usage
        ]
        print_table([(by.upper(), "TIME", "PART", ""), *rows, ("All", duration(total), "", "")])
