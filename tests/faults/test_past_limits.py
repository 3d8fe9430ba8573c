import subprocess
import sys

from prioq_gui.common import limits
from tests.faults.sabotage import PROJECT
from tests.support.real_queue import eventually, until_exists


def test_each_limit_holds_under_a_cap_on_memory_and_time():
    """In a process of its own, since it caps itself."""
    command = [sys.executable, "-m", "tests.faults.past_limits", "--quick"]
    ran = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_a_log_is_trimmed_while_its_task_runs_on(queue, tmp_path):
    flood = f"echo first; head -c {limits.LOG_BYTES} /dev/zero; touch {tmp_path}/printed"
    job = queue.add_shell(f"{flood}; {until_exists(tmp_path / 'go')}; echo last")
    log = queue.home / "logs" / f"{job}-1-1.log"
    eventually(lambda: (tmp_path / "printed").exists() and log.stat().st_size < limits.LOG_BYTES)
    (tmp_path / "go").touch()
    queue.wait_for(job, "done")
    assert log.read_bytes().replace(b"\0", b"").decode().splitlines() == [
        "first", "", "[This log grew too large, so PrioQ left out its middle here.]", "last"
    ]  # fmt: skip
