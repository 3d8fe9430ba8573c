"""What a waiting job is waiting for.

That depends on the whole queue. Clients work it out from its status, which spares an event for
every waiting job each time a lane fills.
"""

from prioq_gui.api.farm import MachineView, machine_titles
from prioq_gui.api.machine_needs import is_among, lack, program_title
from prioq_gui.api.studio import share_name
from prioq_gui.api.views import JobView, QueueStatus
from prioq_gui.common.wording import size_text

_FOR_ITS_SHARE = "Waiting for its fair share"


def describe_activity(job: JobView, queue: QueueStatus) -> str:
    if job.files_to_fetch and job.state == "done":
        return f"{size_text(job.bytes_to_fetch)} to go home"
    if job.activity != "Waiting":
        return job.activity
    if queue.paused:
        return "Queue is paused"
    working = [machine for machine in queue.machines if machine.slots]
    owned = (e for e in queue.machines if e.rest and e.state == "resting" and not _obstacle(job, e))
    if not working and (resting := next(owned, None)):
        return f"Waiting for {resting.name}, which its owner has"
    if not working and any(e.state == "resting" and not e.rest for e in queue.machines):
        return "Outside working hours"
    if not working:
        return "Waiting for a machine" if queue.farm_at else "Waiting for a slot"
    able = [machine for machine in working if not _obstacle(job, machine)]
    if not able and not job.needs.at_home:
        return _why_none_can(job, queue.machines, working)
    for lane in (lane for lane in queue.lanes if lane.name in job.lanes):
        times = len(able) if lane.per_machine else 1
        if lane.limit is not None and lane.busy >= lane.limit * times:
            if _is_overtaken(job, queue, lane.name):
                return _FOR_ITS_SHARE
            if lane.name in dict(job.needs.programs):
                return f"Waiting for {program_title(lane.name, job.needs.titles)}"
            return f"Waiting for lane {lane.name}"
    if all(machine.busy >= machine.slots for machine in able):
        return _FOR_ITS_SHARE if _is_overtaken(job, queue) else "Waiting for a slot"
    if all(machine.busy + min(job.slots, machine.slots) > machine.slots for machine in able):
        return f"Waiting for {min(job.slots, *(machine.slots for machine in able))} free slots"
    paced = [lane.name for lane in queue.lanes if lane.name in job.lanes and lane.gap]
    return f"Waiting its turn in lane {paced[0]}" if paced else "Waiting"


def _is_overtaken(job: JobView, queue: QueueStatus, lane: str = "") -> bool:
    """Whether a job behind it has the slot or lane that it waits for, by its fair share."""
    return any(
        (turn.priority == job.priority and turn.place > job.place)
        and turn.name != share_name(getattr(job, queue.fair))
        and (not lane or lane in turn.lanes)
        for turn in queue.turns
    )


def _obstacle(job: JobView, machine: MachineView) -> str:
    if is_among(machine.name, job.kept_off) and not job.needs.at_home:
        return "kept off"
    return job.passed_over.get(machine.name) or lack(machine.name, machine.capabilities, job.needs)


def _why_none_can(job: JobView, machines: list[MachineView], working: list[MachineView]) -> str:
    for machine in machines:
        if machine.name and machine.state != "away" and not _obstacle(job, machine):
            return f"Waiting for {machine.name}, which is {machine.state}"
    for machine in working:
        if reason := job.passed_over.get(machine.name):
            return f"No machine can run it. {machine.name}: {reason}"
    for machine in machines:
        if machine.state == "away" and machine.programs is not None and not _obstacle(job, machine):
            return f"Waiting for {machine.name}, which is away"
    if kept_off := [e.name for e in working if is_among(e.name, job.kept_off)]:
        if any(name.casefold() in job.needs.tags for name in kept_off):
            return f"It needs {machine_titles(kept_off)}, and is kept off it. Change what it needs"
        return f"Waiting for another machine, as it is kept off {machine_titles(kept_off)}"
    lacks = dict.fromkeys(_obstacle(job, machine) for machine in working)
    return f"No machine has {' with '.join(lacks)}"
