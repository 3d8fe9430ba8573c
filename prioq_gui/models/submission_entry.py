"""One file on the submit sheet."""

import os
from dataclasses import dataclass, field
from typing import Self

from PySide6.QtGui import QImage

from prioq_gui.api.found import FoundSource
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import Draft
from prioq_gui.jobs.remarks import is_routine


@dataclass(eq=False)
class SubmissionEntry:
    request: JobRequest
    source: FoundSource
    fresh: bool = True  # straight from a drop, so the last choices for its kind apply
    ticked: bool = True
    kept_folder: str = ""  # where its results go below the output folder, if subfolders are kept
    draft: Draft | None = None  # the last that worked, so that a wrong edit can be put right
    error: str = ""
    picture: QImage = field(default_factory=QImage)
    touched: set[str] = field(default_factory=set)  # edited, so `LastChoices` skips these
    drafting: bool = False  # it is being checked, or waits for that

    @classmethod
    def found_as(cls, source: FoundSource) -> Self:
        """A file that was dropped by itself is ticked, whatever it looks like."""
        return cls(JobRequest(file=source.path), source, ticked=not (source.root and source.aside))

    @property
    def name(self) -> str:
        return self.draft.name if self.draft else os.path.basename(self.request.file)

    @property
    def ready(self) -> bool:
        return self.ticked and not self.drafting and not self.error

    @property
    def jobs(self) -> int:
        """How many it will make, as far as is known."""
        if not self.ticked or (self.error and not self.drafting):
            return 0
        return self.draft.jobs if self.draft else 1

    @property
    def warnings(self) -> list[str]:
        """Those that the artist should look at before queueing it."""
        return [text for text in self._all_warnings if not is_routine(text)]

    @property
    def remarks(self) -> list[str]:
        return [*filter(is_routine, self._all_warnings)]

    @property
    def _all_warnings(self) -> list[str]:
        return self.draft.warnings if self.draft and self.ticked else []
