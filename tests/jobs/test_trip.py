from prioq_gui.jobs import task_messages
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Passenger, Stop
from tests.jobs.simulated import Simulated, render

SHEET = Stop(name="Sheet", recipe="images", hands_on=True)
ENCODE = Stop(name="Encode", recipe="encode")
DELIVER = Stop(name="Deliver", recipe="deliver")


def make_file(queue, name):
    (run,) = queue.step()
    queue.hear_news(run, task_messages.Made(Passenger(path=name, size=1, mtime_ns=1), queue.now))
    queue.end(run)


def where(live):
    """The position and the passengers, which must be the same after a restart."""
    restored = LiveJob(live.job, live.progress, live.tasks, live.files.values())
    found = [
        (at, [] if each.trip.has_ended else [file.path for file in each.trip.arrived(at)])
        for each in (live, restored)
        for at in [each.trip.position]
    ]
    assert found[0] == found[1]
    return found[0]


def test_files_ride_from_stop_to_stop_and_again_after_going_back():
    queue, frames = Simulated(), ["/1/1.png", "/1/2.png"]
    job = queue.submit(render("1-2"), SHEET, ENCODE, DELIVER)
    for movie, to_render in (("a.mov", [1, 2]), ("a_v2.mov", [2])):
        assert where(job) == (0, [])
        (run,) = queue.step()
        queue.make(run, to_render)
        queue.end(run)
        assert where(job) == (1, frames)
        make_file(queue, "sheet.jpg")
        assert where(job) == (2, frames)
        make_file(queue, movie)
        assert where(job) == (3, [movie])
        make_file(queue, "delivered.mov")
        assert (job.state, job.trip.has_ended, where(job)) == ("done", True, (4, []))
        queue.retry(job, 0, [2])
