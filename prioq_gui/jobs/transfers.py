"""Files on their way between the queue's computer and a worker."""

from msgspec import Struct

from prioq_gui.common.wording import size_text


class Transfer(Struct, frozen=True, kw_only=True):
    """How far an attempt has come with fetching its inputs, or with sending one output."""

    is_output: bool = False
    done: int = 0  # bytes
    total: int = 0  # 0 while the files are being compared
    rate: float = 0.0  # bytes a second

    @property
    def seconds_left(self) -> float:
        return (self.total - self.done) / self.rate if self.rate > 0 else 0.0

    def words(self, machine: str) -> str:
        if not self.total:
            return f"Comparing files with {machine}"
        way = "Getting results from" if self.is_output else "Sending files to"
        return f"{way} {machine}, {self.done / self.total:.0%} of {size_text(self.total)}"
