"""What a worker tells its own computer: in words on a terminal, or as JSON to a queue process."""

import contextlib
import logging
import sys

import msgspec

from prioq_gui.api.farm import STARTING, LentTask, one_line
from prioq_gui.service.farm.loan_messages import LoanNews
from prioq_gui.service.farm.worker.agent import Agent
from prioq_gui.service.farm.worker.etiquette import Etiquette

_log = logging.getLogger(__name__)


class Teller:
    def __init__(self, agent: Agent, etiquette: Etiquette, as_json: bool) -> None:
        self._agent, self._etiquette, self._as_json = agent, etiquette, as_json
        self._told = LoanNews(text=STARTING)

    def tell_changes(self) -> None:
        self.tell(self._told.text, self._told.connected)

    def tell(self, text: str, connected: bool = False) -> None:
        """`text` is about the connection."""
        requests = (each.request for each in self._agent.attempts.values() if not each.ending)
        tasks = dict.fromkeys(LentTask(one_line(e.job), one_line(e.owner)) for e in requests)
        news = LoanNews(
            text=text,
            connected=connected,
            tasks=list(tasks),
            rest=self._agent.info.rest,
            in_use=self._etiquette.is_in_use,
        )
        before, self._told = self._told, news
        if news.text != before.text:
            _log.info("%s", text)
        if news != before:
            lines = [msgspec.json.encode(news)] if self._as_json else _in_words(news, before)
            with contextlib.suppress(OSError):
                sys.stdout.buffer.write(b"".join(line + b"\n" for line in lines))
                sys.stdout.flush()


def _in_words(news: LoanNews, before: LoanNews) -> list[bytes]:
    lines = [news.text] if news.text != before.text else []
    if news.rest != before.rest:
        lines.append(f"Resting. {news.rest}" if news.rest else "Taking work again.")
    lines += [f"Working on {e.job} for {e.owner}." for e in news.tasks if e not in before.tasks]
    return [line.encode(sys.stdout.encoding, "replace") for line in lines]
