"""The protocol, and a client for scripts."""

from prioq_gui.client.blocking import Client
from prioq_gui.jobs.errors import BadInputError, PrioQError
from prioq_gui.jobs.request import JobRequest

__all__ = ["BadInputError", "Client", "JobRequest", "PrioQError"]
