"""Tiny real scenes, videos and sequences, and ways to look at what came of them."""

import json
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

_SCENE = """
import bpy, sys
scene = bpy.context.scene
scene.render.engine = "CYCLES"
scene.cycles.samples, scene.cycles.use_denoising = 1, False
scene.render.resolution_x, scene.render.resolution_y = 64, 48
scene.frame_end = {frames}
scene.render.filepath = "//render/shot_"
cube = bpy.data.objects["Cube"]
for frame in (1, max({frames}, 2)):
    cube.location.y = 3 * (frame > 1) - 1.5
    cube.keyframe_insert("location", frame=frame)
bpy.context.preferences.filepaths.save_version = 0
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1], relative_remap=False)
{changes}
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1], relative_remap=False)
"""


def run_in_blender(script, *arguments, file=None):
    command = ["blender", "-b", str(file or "--factory-startup"), "--python-exit-code", "1"]
    command += ["--python-expr", textwrap.dedent(script), "--", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make_scene(path, frames=3, changes=""):
    """A 64x48 Cycles scene of a moving cube that renders to render/shot_0001.png beside it.

    `changes` is Python that runs before it is saved, with `bpy`, `scene` and `cube` at hand.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    run_in_blender(_SCENE.format(frames=frames, changes=textwrap.dedent(changes)), path)
    return path


def with_texture(path):
    """`changes` that fill the picture with this image's colour, as the sky."""
    return f"""
cube.hide_render = True
scene.view_settings.view_transform = "Standard"
scene.world.cycles.sampling_method = "NONE"
tree = scene.world.node_tree
sky = tree.nodes.new("ShaderNodeTexEnvironment")
sky.image = bpy.data.images.load({str(path)!r})
sky.image.filepath = {str(path)!r}
tree.links.new(sky.outputs[0], tree.nodes["Background"].inputs[0])
"""


def on_each_frame(code):
    """`changes` that run this line before each frame; add the job with scripts=yes."""
    script = (
        "import bpy, os, time\n"
        "def before(scene, *_):\n"
        "    frame = scene.frame_current\n"
        f"    {code}\n"
        "bpy.app.handlers.render_pre.append(before)\n"
    )
    return f"text = bpy.data.texts.new('hook.py'); text.write({script!r}); text.use_module = True\n"


def held_at_each_frame(began, go):
    """`changes` that make the file `began` before each frame, and then wait for the file `go`."""
    return on_each_frame(
        f"open({str(began)!r}, 'w').close()\n"
        f"    while not os.path.exists({str(go)!r}): time.sleep(0.05)"
    )


def make_video(path, seconds=1, size="64x48", sound=True, source="testsrc2", arguments=()):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    joint = ":" if "=" in source else "="
    command = ["ffmpeg", "-v", "error", "-y", "-f", "lavfi"]
    command += ["-i", f"{source}{joint}size={size}:rate=24"]
    command += ["-f", "lavfi", "-i", "sine"] * sound
    subprocess.run([*command, "-t", str(seconds), *arguments, f"file:{path}"], check=True)
    return path


def make_picture(path, colour=(0.18, 0.18, 0.18), size=(64, 48)):
    """One flat colour, stored as given: linear in an EXR, and with straight alpha in a PNG."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    spec = oiio.ImageSpec(*size, len(colour), "half" if str(path).endswith(".exr") else "uint8")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec)
    assert file.write_image(np.full((size[1], size[0], len(colour)), colour, np.float32))
    file.close()
    return Path(path)


def make_noise(path, side, seed=0):
    """A picture of 3 * side * side bytes, which nothing can compress."""
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    assert oiio.ImageBuf(pixels).write(str(path))
    return Path(path)


def bare_frames(scene, folder):
    """The pixels of each frame as Blender alone renders them, by the file's name."""
    bare = f"bpy.context.scene.render.filepath = '{folder}/shot_'"
    run_in_blender(f"import bpy; {bare}; bpy.ops.render.render(animation=True)", file=scene)
    return pixels_in(folder)


def pixels_in(folder):
    return {path.name: read_pixels(path).tobytes() for path in Path(folder).glob("*.png")}


def make_sequence(folder, frames=range(1, 6), name="shot.{:04d}.exr", **looks):
    """Returns the frames' paths."""
    return [make_picture(Path(folder, name.format(frame)), **looks) for frame in frames]


def read_pixels(path):
    """Floats, as stored."""
    buffer = oiio.ImageBuf(str(path))
    assert buffer.read(force=True), buffer.geterror()
    return buffer.get_pixels(oiio.FLOAT)


def streams(path):
    """By kind: ffprobe's facts on the first stream, after decoding all of it."""
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json"]
    result = subprocess.run([*command, f"file:{path}"], capture_output=True, check=True)
    assert result.stderr == b""
    return {each["codec_type"]: each for each in reversed(json.loads(result.stdout)["streams"])}


def frame_count(path):
    return int(streams(path)["video"]["nb_read_frames"])


def movie_frames(path):
    """Every frame as 8-bit RGBA, converted by the movie's own colour tags as a player would."""
    video = streams(path)["video"]
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        f"file:{path}",
        "-fps_mode",
        "passthrough",
        "-f",
        "rawvideo",
    ]
    command += ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgba", "-"]
    raw = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(raw, np.uint8).reshape(-1, video["height"], video["width"], 4).astype(int)
