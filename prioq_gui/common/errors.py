"""Errors whose text is a sentence for the artist."""


class PrioQError(Exception):
    """The queue refused, or could not be reached."""


class BadInputError(PrioQError):
    """The request itself is wrong; sending it again cannot help."""


class UnsharedError(BadInputError):
    """The host cannot see a guest's file or folder, and would take a copy."""


class DriveAwayError(PrioQError):
    """A drive is not connected or does not answer. The same request may well work later."""


class WaitError(PrioQError):
    """Another computer has asked to be left alone for some seconds."""

    def __init__(self, text: str, seconds: float) -> None:
        super().__init__(text)
        self.seconds = seconds


def queue_is_full(queued: int, most: int, wanted: int) -> PrioQError:
    return PrioQError(
        f"The queue is full: it has {queued:,} of at most {most:,} jobs, with no room for "
        f"{wanted:,} more. Wait, remove some, or raise it: prioq config set max_jobs N"
    )


def more_than_the_queue_holds(subject: str, most: int) -> PrioQError:
    return PrioQError(
        f"{subject} more than the {most:,} jobs at which the queue is full. "
        "Add it in parts, or raise that: prioq config set max_jobs N"
    )
