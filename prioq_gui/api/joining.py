"""Requests for an invitation that lets one machine into the farm."""

from prioq_gui.api.protocol import Request


class InviteMachine(Request[str], tag="invite_machine"):
    """Starts the farm if it is off. An earlier invitation for this name ends."""

    name: str
    listen: str = ""  # as in `StartFarm`


class JoinFarm(Request[str], tag="join_farm"):
    """A guest who may lend their computer asks for its invitation."""

    name: str  # of the computer
    host: str  # by which the guest reaches the queue
