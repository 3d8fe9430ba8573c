"""The clients through which the window, the command line and scripts reach the queue."""

from prioq_gui.api.job_request import JobRequest
from prioq_gui.client.blocking import Client
from prioq_gui.common.errors import BadInputError, PrioQError

__all__ = ["BadInputError", "Client", "JobRequest", "PrioQError"]
