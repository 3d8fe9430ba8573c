from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.api.alerts import AddAlert
from tests.support.media import make_scene, make_video
from tests.support.real_queue import eventually, write

MARKUP = "<img src=x onerror=alert(1)>_<!channel>{{7*7}}" + "W" * 80


def start(queue, *choices):
    return queue.cli("phone", "start", "--listen", "127.0.0.1:0", *choices).stdout.split()[-1]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_failure_reaches_a_webhook_and_is_retried_from_the_phone(queue, new_hook, page):
    hook, mended = new_hook(), queue.folder / "mended"
    queue.client.send(AddAlert(hook.url, ("failed",)))
    job = queue.add_shell(f"echo '<b>no wood</b>'; test -e {mended}", name=MARKUP)
    page.goto(start(queue, "--role", "supervisor", "--name", "Lighting"))
    assert hook.messages(1)[0]["job"]["name"] == MARKUP
    assert page.locator("#failed .name").inner_text() == MARKUP
    assert "<b>no wood</b>" in page.locator("#failed").inner_text()
    assert page.get_by_text("Not encrypted", exact=True).is_visible() and fits_the_screen(page)
    write(mended)
    page.get_by_role("button", name="Retry").tap()
    page.locator("#finished .name").tap()
    assert queue.show(job).state == "done" and queue.show(job).changed_by == "Lighting"
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Approve").tap()
    page.get_by_text("Approved").wait_for()
    page.get_by_role("button", name="Add note").tap()
    assert page.locator(".note").inner_text() == MARKUP and fits_the_screen(page)
    assert queue.show(job).review == "approved"
    queue.cli("phone", "stop")
    page.get_by_text("does not answer").wait_for()


def test_an_artist_steers_a_render_and_plays_its_movie(queue, page):
    queue.set("previews", True)
    queue.client.send(protocol.Pause())
    job = queue.add(make_scene(queue.folder / "shot.blend", 2), "--hold")
    link = start(queue, "--role", "artist", "--ceiling", "6")
    page.goto(f"{link}job/{job}")
    assert page.get_by_label("Priority 7").is_disabled()
    page.get_by_label("Priority 6").tap()
    page.locator(".primary[value='6']").wait_for()
    page.get_by_label("Note").fill("  ")
    page.get_by_role("button", name="Add note").tap()
    page.get_by_text("A note needs some words").wait_for()
    page.get_by_role("button", name="Resume").tap()
    page.get_by_role("button", name="Hold").wait_for()
    queue.client.send(protocol.Pause(False))
    page.get_by_text("Review movie · 2 frames").wait_for()
    page.evaluate("document.querySelector('video').play()")
    assert page.evaluate("document.querySelector('video').videoWidth") > 0
    eventually(lambda: page.evaluate("document.querySelector('img.frame').naturalWidth"))
    part = page.request.get(f"{link}job/{job}/movie.mp4", headers={"Range": "bytes=4-7"})
    assert (part.status, part.body(), queue.show(job).priority) == (206, b"ftyp", 6)


def test_a_movie_that_a_job_made_plays_and_no_other_file_in_its_place(queue, page):
    job = queue.add(make_video(queue.folder / "take.mov", 0.5))
    movie = Path(queue.wait_for(job, "done").outputs[0])
    address = f"{start(queue)}job/{job}"
    page.goto(address)
    page.evaluate("document.querySelector('video').play()")
    assert page.evaluate("document.querySelector('video').videoWidth") > 0

    def get(part=None):
        answer = page.request.get(f"{address}/movie.mp4", headers=part and {"Range": part})
        return answer.status, answer.body()

    whole = movie.read_bytes()
    assert [get(), get("bytes=4-7"), get("bytes=-5")] == [
        (200, whole),
        (206, b"ftyp"),
        (206, whole[-5:]),
    ]
    assert get("bytes=99999999-")[0] == get("frames=1")[0] == 416
    movie.unlink()
    movie.symlink_to(queue.home / "endpoint.json")
    assert get()[0] == 404
