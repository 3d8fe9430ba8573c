"""The add-on, installed by `prioq addon` and used in a real Blender with a window."""

import json
import os
import subprocess
import textwrap

import pytest

from tests.support.media import make_scene, run_in_blender
from tests.support.real_queue import stand_in, write

# Plays a generator inside Blender's own event loop, so that the add-on's timer runs as in use.
_ARTIST = """
import bpy, os, sys, traceback
addon = sys.modules["send_to_prioq"]
window = bpy.context.window_manager.windows[0]

def call(operator, *arguments, **properties):
    with bpy.context.temp_override(window=window):
        return operator(*arguments, **properties)

def press(key):
    for value in ("PRESS", "RELEASE"):
        window.event_simulate(key, value, x=300, y=300)

def change():
    bpy.context.scene.frame_end = 2
    call(bpy.ops.ed.undo_push, message="Shorter")

def answers():
    while addon._calls:
        yield

def play():
    yield
{steps}
    yield from answers()
    yield

steps = play()
def step():
    try:
        next(steps)
        return 0.2
    except StopIteration:
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)
bpy.app.timers.register(step, first_interval=0.5)
"""


@pytest.fixture(scope="module")
def screen():
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "900x700x24"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        with open(reader) as number:
            yield f":{number.readline().strip()}"
        server.terminate()


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    """Blender passes over any of these that does not exist."""
    folder = tmp_path / "Blender's own é"
    for name, part in (("RESOURCES", ""), ("CONFIG", "config"), ("SCRIPTS", "scripts")):
        (folder / part).mkdir(exist_ok=True)
        monkeypatch.setenv(f"BLENDER_USER_{name}", str(folder / part))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    return folder


@pytest.fixture
def artist(queue, screen, tmp_path):
    """Does these steps in Blender, and returns what the add-on told."""
    queue.cli("addon")

    def work(file, steps):
        body = textwrap.indent(textwrap.dedent(steps), "    ")
        script = write(tmp_path / "artist.py", _ARTIST.format(steps=body))
        # Started from a desktop icon, Blender knows neither where PrioQ is nor its home.
        environment = os.environ | {"DISPLAY": screen, "TMPDIR": str(tmp_path)}
        for name in ("PRIOQ_HOME", "WAYLAND_DISPLAY"):
            environment.pop(name, None)
        command = ["blender", "--enable-event-simulate", *[file] * bool(file), "--python", script]
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=150
        )
        said = result.stdout + result.stderr
        assert result.returncode == 0 and "Traceback" not in said, said
        return "\n".join(line for line in said.splitlines() if line.startswith("PrioQ: "))

    return work


def test_the_dialog_sends_a_saved_scene_and_offers_the_users_routes(queue, artist, scene):
    write(queue.home / "routes" / "mine.toml", 'format = 1\n[[stops]]\nrecipe = "blender"\n')
    scene = scene.rename(scene.with_name("-my shot; $x.blend"))
    told = artist(
        scene,
        """
        assert addon._draw_menu_item in bpy.types.TOPBAR_MT_render.draw._draw_funcs
        call(bpy.ops.prioq.send, "INVOKE_DEFAULT", priority=8, route="review")
        yield from answers()
        assert [route[0] for route in addon._routes] == ["render", "review", "dailies", "mine"]
        press("RET")
        while not addon._calls:
            yield
        """,
    )
    (job,) = queue.jobs()
    assert told == f"PrioQ: {scene.name} is in the queue as job {job.id}."
    assert (job.file, job.priority, job.route) == (str(scene), 8, "review")
    queue.wait_for(job.id, "done")
    assert len(list(scene.parent.glob("render/*.png"))) == 3


def test_changes_go_in_a_copy_unless_saving_is_asked_for(queue, artist, scene):
    queue.cli("pause")
    taken = write(scene.with_name("shot_sent_001.blend"), "someone's")
    artist(
        scene,
        """
        path = bpy.data.filepath
        saved = open(path, "rb").read()
        change()
        for choice in ({}, {"changes": "LAST"}):
            call(bpy.ops.prioq.send, **choice)
            yield from answers()
        assert open(path, "rb").read() == saved and bpy.data.filepath == path
        assert bpy.data.is_dirty, "Blender would quit without asking to save"
        call(bpy.ops.prioq.send, changes="SAVE")
        """,
    )
    jobs = [queue.show(job_id) for job_id in sorted(queue.order())]
    assert [(os.path.basename(job.file), job.stop_details[0].frames) for job in jobs] == [
        ("shot_sent_002.blend", "1-2"),
        ("shot.blend", "1-3"),
        ("shot.blend", "1-2"),
    ]
    assert taken.read_text() == "someone's"


def test_warnings_and_refusals_are_told(queue, artist, tmp_path):
    lost = """
    texture = cube.active_material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new("wood", 4, 4)
    texture.image.source, texture.image.filepath = "FILE", "//wood.png"
    tree = cube.active_material.node_tree
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs[0])
    """
    queue.cli("pause")
    told = artist(
        make_scene(tmp_path / "shot.blend", changes=lost),
        """
        call(bpy.ops.prioq.send)
        yield from answers()
        bpy.data.objects.remove(bpy.data.objects["Camera"])
        change()
        call(bpy.ops.prioq.send)
        """,
    )
    warned, refused = told.splitlines()
    assert "is in the queue as job" in warned and "wood.png" in warned
    assert "was not queued" in refused and "camera" in refused
    assert len(queue.jobs()) == 1


def test_a_scene_that_was_never_saved_is_not_sent(queue, artist):
    steps = """
    assert call(bpy.ops.prioq.send, "INVOKE_DEFAULT") == {"CANCELLED"}
    while len(bpy.context.window_manager.windows) < 2:
        yield
    assert bpy.context.window_manager.windows[1].screen.areas[0].type == "FILE_BROWSER"
    """
    assert artist(None, steps) == ""
    assert queue.jobs() == []


def test_blender_goes_on_while_prioq_is_slow(artist, scene, user_folder, tmp_path):
    gate = tmp_path / "gate"
    slow = stand_in(tmp_path, "slow", f"while [ ! -e '{gate}' ]; do sleep 0.05; done; exit 9")
    record = user_folder / "scripts" / "addons" / "send_to_prioq.json"
    record.write_text(json.dumps({"command": [str(slow)], "environment": {}}))
    told = artist(scene, f"call(bpy.ops.prioq.send)\nyield\nopen({str(gate)!r}, 'w').close()")
    assert "gave no answer about shot.blend" in told


def test_installing_keeps_the_users_preferences(queue):
    run_in_blender(
        "import bpy; bpy.context.preferences.edit.undo_steps = 77; bpy.ops.wm.save_userpref()"
    )
    for _ in range(2):
        assert "Render menu" in queue.cli("addon").stdout
    look = "import bpy; p = bpy.context.preferences; "
    look += "print('SEEN', p.edit.undo_steps, 'send_to_prioq' in p.addons)"
    seen = subprocess.run(["blender", "-b", "--python-expr", look], capture_output=True, text=True)
    assert "SEEN 77 True" in seen.stdout


def test_installing_says_what_stands_in_the_way(queue, user_folder, tmp_path):
    assert "not a program" in queue.cli("addon", "--blender", "nowhere", status=2).stderr
    other = stand_in(tmp_path, "other", "true")
    assert "as Blender does" in queue.cli("addon", "--blender", other, status=1).stderr
    write(user_folder / "scripts" / "addons")
    assert "cannot be written" in queue.cli("addon", status=1).stderr
