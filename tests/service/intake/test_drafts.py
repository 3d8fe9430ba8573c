"""Drafts: their own place, their turn before finals, and the finals that follow them."""

import os
from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.common.frames import unpack_frames
from tests.support.media import (
    frame_count,
    make_scene,
    make_video,
    movie_frames,
    on_each_frame,
    read_pixels,
)
from tests.support.real_queue import eventually


def names(queue):
    return [job.name for job in queue.client.send(protocol.ListJobs())]


def test_a_draft_is_a_small_movie_under_its_own_name_and_is_not_delivered(queue, tmp_path):
    scene = make_scene(tmp_path / "shot.blend", 3, "scene.cycles.samples = 32")
    flags = ["--route", "review", "--set", "format=prores422", "--deliver", tmp_path / "client"]
    draft = queue.wait_for(queue.add(scene, "--draft", *flags), "done")
    made = [Path(path).relative_to(tmp_path).as_posix() for path in draft.outputs]
    assert made == [
        f"render/draft/draft_shot{end}" for end in ("_0001.png", "_0002.png", "_0003.png", ".mp4")
    ]
    assert (read_pixels(draft.outputs[0]).shape[:2], frame_count(draft.outputs[-1])) == (
        (24, 32),
        3,
    )
    assert b"samples\x004" in Path(draft.outputs[0]).read_bytes()
    assert not (tmp_path / "client").exists()

    queue.cli("pause")
    final = int(queue.cli("final", draft.id).stdout)
    assert int(queue.cli("final", draft.id).stdout) == final
    assert "is not a draft" in queue.cli("final", final, status=2).stderr
    queue.cli("resume")
    final = queue.wait_for(final, "done")
    assert final.outputs[0] == str(tmp_path / "render" / "shot_0001.png")
    assert (read_pixels(final.outputs[0]).shape[:2], final.frames_reused) == ((48, 64), 0)
    assert os.listdir(tmp_path / "client") == ["shot.mov"]


def test_drafts_go_ahead_of_the_finals_of_their_priority(queue, tmp_path):
    queue.cli("pause")
    for name in "ab":
        make_scene(
            tmp_path / "project" / f"{name}.blend", 20, f"scene.render.filepath = '//{name}/'"
        )
    make_video(tmp_path / "project" / "c.mov")
    urgent = queue.add(
        tmp_path / "project" / "a.blend", "--name", "urgent", "-p", "6", "--output", "x"
    )
    queue.cli("add", tmp_path / "project", "--draft-first")
    assert names(queue) == [
        "urgent",
        "a.blend (draft)",
        "b.blend (draft)",
        "a.blend",
        "b.blend",
        "c.mov",
    ]
    queue.cli("priority", urgent, "5")
    assert names(queue)[:3] == ["a.blend (draft)", "b.blend (draft)", "urgent"]
    frames = unpack_frames(queue.show(queue.order()[3]).stop_details[0].frames)
    assert frames == [1, 9, 17, 5, 13, 3, 7, 11, 15, 19, *range(2, 21, 2)]
    assert (
        "has no draft"
        in queue.cli("add", tmp_path / "project" / "c.mov", "--draft", status=2).stderr
    )


def test_finals_replace_the_drafts_frames_in_the_preview(queue, tmp_path):
    """The scene paints its sky red for a draft and blue for a final, and stalls on one frame."""
    queue.set("previews", True)
    sky = "scene.world.node_tree.nodes['Background'].inputs[0].default_value"
    hook = f"small = scene.render.resolution_percentage < 100; {sky} = (small, 0, not small, 1)"
    hook += "; time.sleep(999 * (frame == 3 and not small))"
    scene = make_scene(tmp_path / "shot.blend", 9, on_each_frame(hook))
    _, final = queue.cli("add", scene, "--draft-first", "--set", "scripts=yes").stdout.split()
    eventually(lambda: queue.show(int(final)).stop_details[0].frames_done == "1-9x4")
    queue.cli("cancel", final)

    def skies():
        preview = queue.show(int(final)).preview
        return preview and "".join("RGB"[e[2, 2, :3].argmax()] for e in movie_frames(preview))

    eventually(lambda: skies() == "BRRRBRRRB")
