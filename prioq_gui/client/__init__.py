"""The protocol, and the clients that the window and the command line use."""

from prioq_gui.client.blocking import Client
from prioq_gui.jobs.errors import BadInputError, PrioQError
from prioq_gui.jobs.request import JobRequest

__all__ = ["BadInputError", "Client", "JobRequest", "PrioQError"]
