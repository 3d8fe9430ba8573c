"""Lending this computer to the farm of the queue that it has joined."""

import socket

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.farm import require_dask
from prioq_gui.api.joining import JoinFarm
from prioq_gui.client.blocking import Client
from prioq_gui.client.invitations import Invitation
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home


def lend_to_host(home: Home, invitation: Invitation) -> None:
    """On the terms that were set last, with an invitation that is this computer's own. Blocks."""
    try:
        require_dask()
        with Client(home.chosen or None) as host, Client(home.chosen or None, local=True) as own:
            terms = own.send(protocol.GetLending()).offer
            name = terms.name or socket.gethostname().partition(".")[0]
            its_own = host.send(JoinFarm(name, invitation.host))
            own.send(protocol.Lend(replace(terms, invitation=its_own)))
    except PrioQError as error:
        raise PrioQError(f"You are connected, but this computer is not lent. {error}") from None
