"""Hands a request that needs this computer's files to the queue process here, which sends them."""

import os
from typing import Any, Generic, TypeVar

import msgspec

from prioq_gui.api.protocol_core import Reply, Request, encode
from prioq_gui.api.travel import Forward, Forwarded, Leaving
from prioq_gui.client.connection import result_of
from prioq_gui.client.invitations import Invitation
from prioq_gui.common.errors import PrioQError

Result = TypeVar("Result")
_FORWARDED = ("add", "draft", "survey", "edit", "edit_many", "refresh", "retry", "cut")


def can_forward(request: Request[Any]) -> bool:
    return request.__struct_config__.tag in _FORWARDED


class DeclinedError(PrioQError):
    def __init__(self) -> None:
        super().__init__("Nothing was sent, so the host cannot use this file.")


class Forwarding(Generic[Result]):
    """Send `message` until its answer has no `leaving`. Call `agree` for each that has."""

    def __init__(
        self, invitation: Invitation, request: Request[Result], environment: dict[str, str]
    ) -> None:
        self._request = request
        self._agreed: set[str] = set()
        body: Any = msgspec.Raw(encode(request)[:-1])
        self.message = Forward(invitation.text, body, os.urandom(16).hex(), environment)

    def is_news(self, leaving: Leaving) -> bool:
        """After a break, the list is what is left of one that was agreed to."""
        return not self._agreed.issuperset(leaving.files)

    def agree(self, leaving: Leaving) -> None:
        self._agreed.update(leaving.files)
        self.message.agreed = leaving.token

    def result(self, answer: Forwarded) -> Result:
        return result_of(self._request, Reply(0, answer.result))
