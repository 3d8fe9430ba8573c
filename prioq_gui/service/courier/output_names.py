"""Has the host choose a job's output names by what the guest's folders hold."""

import os
import re

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import DraftJob, Refusal
from prioq_gui.api.protocol_core import Sent
from prioq_gui.api.travel import ForgetResults
from prioq_gui.client.connection import result_of
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.recipes.planning.planner import check_writable
from prioq_gui.service.courier import homes
from prioq_gui.service.courier.errand import Errand
from prioq_gui.service.off_thread import off_thread

_MOST_DRAFTS = 5
_VERSION_FOLDER = re.compile(r"[/\\]v[0-9]+$")


async def settle_names(errand: Errand, job: JobRequest, sent: Sent) -> None:
    """Fills in `sent.taken`. A later stop's name may follow an earlier one's, so it goes round."""
    folders = [*errand.folders_for(job), *errand.ledger.folders(errand.line.invitation.fingerprint)]
    for _ in range(_MOST_DRAFTS if job.file else 0):
        asking = DraftJob(job, "")
        answer, _ = await errand.line.call(asking, errand.report, sent=sent)
        if isinstance(answer, Refusal):  # the request itself will say why
            return
        draft, known, is_cleared = result_of(asking, answer), len(sent.taken), False
        for output in [
            os.path.normpath(e) for e in draft.outputs if e and not errand.looks_shared(e)
        ]:
            if not homes.is_allowed(output, folders):
                raise BadInputError(
                    f"The job would write {output} on this computer, which nothing that you chose "
                    "asks for. Give it an output folder, and a folder to deliver to."
                )
            await off_thread(output, check_writable, os.path.dirname(output))
            is_cleared |= await _tell_what_is_gone(errand, output)
            if job.existing == "version":
                frames = unpack_frames(draft.frames)
                taken = await off_thread(output, homes.taken_from, output, frames)
                sent.taken += (each for each in taken if each not in sent.taken)
        if len(sent.taken) == known and not is_cleared:
            return


async def _tell_what_is_gone(errand: Errand, output: str) -> bool:
    """The host's copy of a deleted result would otherwise take its name, or be kept for it."""
    folder = _VERSION_FOLDER.sub("", os.path.dirname(output))
    written = errand.ledger.written_under(errand.line.invitation.fingerprint, folder)

    def is_gone(wanted: str) -> bool:
        checkpoint()
        return not os.path.lexists(written[wanted])

    gone = await off_thread(folder, lambda: [*filter(is_gone, written)])
    for start in range(0, len(gone), limits.RESULTS_FORGOTTEN_AT_ONCE):
        batch = gone[start : start + limits.RESULTS_FORGOTTEN_AT_ONCE]
        await errand.line.ask(ForgetResults(batch), errand.report)
        errand.ledger.forget_written(written[each] for each in batch)
    return bool(gone)
