"""The recipe that tells someone: on this desktop, or through a webhook."""

import html
import json

from prioq_gui.api.machine_needs import Needs
from prioq_gui.api.routes import Option
from prioq_gui.common import show_notification
from prioq_gui.jobs.records import Stop
from prioq_gui.jobs.task_messages import TaskOrder
from prioq_gui.recipes.base import STARTING_SECONDS, Recipe, Settings
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import check_template, fill
from prioq_gui.recipes.running.task import RunningTask
from prioq_gui.recipes.webhook import host_of, post_within

_PLACEHOLDERS = ("name", "project", "owner", "file", "count")
_LONGEST_MESSAGE = 2000  # Discord's limit


class NotifyRecipe(Recipe):
    name = "notify"
    title = "Notify"
    description = "Shows a desktop notification, or posts to a Slack or Discord webhook."
    takes_branches = True
    options = (
        Option(
            key="webhook",
            label="Webhook address",
            type="text",
            default="",
            help="Leave it empty for a notification on this desktop.",
        ),
        Option(
            key="message",
            label="Message",
            type="text",
            default="{name} is ready: {file}",
            help="It may use {name}, {project}, {owner}, {file} and {count}.",
            for_guests=True,
        ),
        Option(
            key="seconds",
            label="Time limit",
            type="number",
            default=15.0,
            minimum=0.1,
            maximum=600,
            help="How many seconds to wait for the webhook's answer.",
        ),
    )

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        check_template(settings["message"], _PLACEHOLDERS)
        webhook = settings["webhook"].strip()
        if webhook:
            host_of(webhook)
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Notifying",
            settings=settings | {"webhook": webhook, "file": planner.cargo.path},
            needs=Needs(at_home=True),
            share=0.2,
            effort=STARTING_SECONDS,
            hands_on=True,
        )

    def run(self, task: RunningTask) -> None:
        order, settings, inputs = task.order, task.settings, task.inputs()
        values = {
            "name": order.name,
            "project": order.project,
            "owner": order.owner,
            "file": inputs[0].path if len(inputs) == 1 else settings["file"],
            "count": len(inputs),
        }
        message = fill(settings["message"], values)[:_LONGEST_MESSAGE]
        if settings["webhook"]:
            _post(settings["webhook"], message, order, settings["seconds"])
        elif not show_notification.notify("PrioQ", message):
            task.warn("This desktop could not show the notification. On Linux, it needs libnotify.")


def _post(address: str, message: str, order: TaskOrder, seconds: float) -> None:
    # Slack reads `text` and Discord `content`. Neither may take a job's name for a mention.
    body: dict[str, object] = {
        "text": html.escape(message, quote=False),
        "content": message,
        "allowed_mentions": {"parse": []},
    }
    if order.fields:
        body["job"] = {"id": order.job, "fields": order.fields}
    post_within(address, json.dumps(body).encode(), seconds)
