"""`prioq watch`."""

import os
from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.watches import WatchRule, WatchView
from prioq_gui.cli.job_flags import parse_setting, with_full_paths
from prioq_gui.cli.job_info import json_flag
from prioq_gui.cli.output import print_ids, print_json, print_table, say, short_time, warn
from prioq_gui.client import Client
from prioq_gui.client.blocking import caller_environment
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import (
    full_path,
    parse_fields,
    parse_interval,
    parse_limit,
    parse_names,
    parse_priority,
    parse_seconds,
)

Command = Callable[..., None]


_READERS: dict[str, Callable[[Any], object]] = {
    "priority": parse_priority,
    "output": full_path,
    "deliver": full_path,
    "quiet": parse_seconds,
    "interval": parse_interval,
    "batch": lambda text: parse_limit(text, "The batch size"),
    "capacity": lambda text: parse_limit(text, "The capacity"),
    "presets": lambda names: [name for name in parse_names(names) if name.lower() != "none"],
    "fields": parse_fields,
    "settings": lambda texts: with_full_paths(dict(map(parse_setting, texts))),
}
_RULE_FLAGS = (
    click.option("--route", metavar="NAME", help="By default, each kind of file's usual one."),
    click.option(
        "--preset", "presets", multiple=True, metavar="NAME", help='Repeatable; or "none".'
    ),
    click.option(
        "--keep-folders/--no-keep-folders",
        default=None,
        help="Repeat its subfolders under --output and --deliver. With presets, the default.",
    ),
    click.option("--priority", "-p", metavar="0-10"),
    click.option("--output", metavar="DIR", help="Put everything the jobs make here."),
    click.option("--deliver", metavar="DIR"),
    click.option("--project"),
    click.option("--field", "fields", multiple=True, metavar="KEY=VALUE"),
    click.option("--lane", metavar="NAME"),
    click.option("--existing", type=click.Choice(["version", "replace", "keep"], False)),
    click.option("--set", "settings", multiple=True, metavar="[STOP.]KEY=VALUE"),
    click.option("--hold/--no-hold", default=None, help="Add the jobs held."),
    click.option(
        "--allow-scripts/--no-allow-scripts",
        default=None,
        help="Take files that can hold code. Whoever can save there can then run anything here.",
    ),
    click.option("--quiet", metavar="SECONDS", help="How long a file must rest; 5 by default."),
    click.option(
        "--group-by",
        metavar="WHAT",
        help="folder, sequence, extension, prefix, or an expression such as '$parts[1]'.",
    ),
    click.option("--batch", metavar="N", help='Files from each group at a time, or "all".'),
    click.option(
        "--interval", metavar="SECONDS", help='Between batches: 0 (the default), more, or "manual".'
    ),
    click.option("--capacity", metavar="N", help='Drop a group\'s oldest beyond this, or "none".'),
    click.option(
        "--every-save/--newest-only", default=None, help="Whether each save of a file waits."
    ),
    click.option("--repeat/--no-repeat", default=None, help="Sent files wait again, in rotation."),
)
_folder = click.argument("folder", metavar="FOLDER|ID")
_where = click.option("--where", metavar="QUERY", help="Such as '$extension == \"mov\"'.")
_group = click.option("--group", metavar="NAME", help="Only this group.")


def _rule_flags(command: Command) -> Command:
    for flag in reversed(_RULE_FLAGS):
        command = flag(command)
    return command


def _changed(rule: WatchRule, flags: dict[str, Any]) -> WatchRule:
    """The rule with the flags that were given applied to it."""
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    read = {name: _READERS[name](given[name]) for name in given.keys() & _READERS}
    changed = replace(rule, **(given | read))
    changed.settings = rule.settings | changed.settings
    changed.fields = {key: text for key, text in (rule.fields | changed.fields).items() if text}
    return changed


def _find(client: Client, typed: str) -> WatchView:
    """The watch with this id, or else the one on this folder."""
    watches = client.send(protocol.GetStatus()).watches
    for watch in sorted(watches, key=lambda watch: str(watch.id) != typed):
        if str(watch.id) == typed or os.path.realpath(watch.rule.folder) == os.path.realpath(typed):
            return watch
    raise BadInputError(f'There is no watch folder "{typed}". See: prioq watch list')


@click.group("watch")
def watch_command() -> None:
    """Turn files that arrive in a folder into jobs."""


@watch_command.command("add")
@click.argument("folder")
@_rule_flags
@click.option("--new-only", is_flag=True, help="Leave alone the files that are there already.")
def watch_add(folder: str, new_only: bool, **flags: Any) -> None:
    """Watch a folder and those within it, and print its id."""
    rule = _changed(WatchRule(folder=full_path(folder)), flags)
    with Client() as client:
        print_ids([client.send(protocol.AddWatch(rule, caller_environment(), new_only))])


@watch_command.command("set")
@_folder
@_rule_flags
def watch_set(folder: str, **flags: Any) -> None:
    """Change what is given, restart the timer, and try refused files again."""
    with Client() as client:
        watch = _find(client, folder)
        client.send(protocol.SetWatch(watch.id, _changed(watch.rule, flags)))


@watch_command.command("list")
@json_flag
def watch_list(as_json: bool) -> None:
    """List the watch folders."""
    with Client() as client:
        watches = client.send(protocol.GetStatus()).watches
    if as_json:
        return print_json(watches)
    if not watches:
        return say("No watch folders. Add one with: prioq watch add FOLDER")
    rows = [
        (
            *map(str, (each.id, each.arriving, each.waiting, each.taken, each.skipped)),
            short_time(each.next_time),
            each.rule.folder,
            each.problem or "",
        )
        for each in watches
    ]
    return print_table(
        [("ID", "ARRIVING", "WAITING", "JOBS", "SKIPPED", "NEXT", "FOLDER", ""), *rows]
    )


@watch_command.command("view")
@_folder
@_where
@_group
@json_flag
def watch_view(folder: str, where: str | None, group: str | None, as_json: bool) -> None:
    """List the files that wait, are still arriving, or were skipped."""
    with Client() as client:
        watch = _find(client, folder)
        contents = client.send(protocol.ViewWatch(watch.id, where, group))
    if watch.problem:
        warn(watch.problem)
    if as_json:
        return print_json(contents)
    rows = [
        *(("waiting", each.name, file) for each in contents.groups for file in each.files),
        *(("arriving", "", file) for file in contents.arriving),
        *(("skipped", "", file) for file in contents.skipped),
    ]
    if not rows:
        return say("No files.")
    listed = [(state, name, file.path, file.note) for state, name, file in rows]
    return print_table([("STATE", "GROUP", "FILE", ""), *listed])


@watch_command.command("groups")
@_folder
@json_flag
def watch_groups(folder: str, as_json: bool) -> None:
    """List the groups, and how many files wait in each."""
    with Client() as client:
        groups = client.send(protocol.ViewWatch(_find(client, folder).id, limit=0)).groups
    if as_json:
        return print_json([{"name": group.name, "count": group.count} for group in groups])
    return print_table([(str(group.count), group.name or "(no group)") for group in groups])


@watch_command.command("emit")
@_folder
def watch_emit(folder: str) -> None:
    """Send the next batch now, and print its jobs' ids."""
    with Client() as client:
        print_ids(client.send(protocol.EmitWatch(_find(client, folder).id)))


@watch_command.command("drop")
@_folder
@_where
@_group
def watch_drop(folder: str, where: str | None, group: str | None) -> None:
    """Take waiting files off the list, and print them. The files themselves stay."""
    if where is None and group is None:
        raise BadInputError("Say which files to drop, with --where QUERY or --group NAME.")
    with Client() as client:
        for path in client.send(protocol.DropFromWatch(_find(client, folder).id, where, group)):
            say(path)


@watch_command.command("remove")
@_folder
def watch_remove(folder: str) -> None:
    """Stop watching a folder. Its files, and the jobs made of them, stay."""
    with Client() as client:
        client.send(protocol.RemoveWatch(_find(client, folder).id))
