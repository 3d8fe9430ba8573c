"""A scene on a guest's own disk, rendered by a host that cannot see it."""

import os
import shutil

import numpy as np
import psutil

from prioq_gui.api import protocol
from prioq_gui.api.sharing import SharedFolder
from tests.support.media import make_picture, make_scene, read_pixels, with_texture
from tests.support.real_queue import eventually

PROPS = """
cube.hide_render = False
bpy.ops.mesh.primitive_uv_sphere_add(location=(1, 1, 1))
ball = bpy.context.object
ball.name = "Ball"
paint = bpy.data.materials.new("Paint")
paint.use_nodes = True
picture = paint.node_tree.nodes.new("ShaderNodeTexImage")
picture.image = bpy.data.images.load({paint!r})
picture.image.filepath = "//paint.png"
paint.node_tree.links.new(picture.outputs[0], paint.node_tree.nodes["Principled BSDF"].inputs[0])
ball.data.materials.append(paint)
bpy.data.libraries.write({library!r}, {{ball}})
bpy.data.batch_remove([ball, ball.data, paint, picture.image])
with bpy.data.libraries.load({library!r}, link=True) as (_, wanted):
    wanted.objects = ["Ball"]
scene.collection.objects.link(wanted.objects[0])
"""
MB = 1_000_000


def paint(path, colour, padding=0):
    """Readers pass over what follows a PNG's end."""
    with make_picture(path, colour).open("ab") as file:
        file.write(os.urandom(padding))


def make_project(artist, sky):
    """Made at the guest's paths, and then moved onto the disk that only the guest has."""
    library = artist.folder / "library"
    paint(library / "paint.png", (0.9, 0.1, 0.1), 3 * MB)
    props = PROPS.format(paint=str(library / "paint.png"), library=str(library / "props.blend"))
    make_scene(artist.folder / "shots" / "shot.blend", 2, with_texture(sky) + props)
    for each in artist.folder.iterdir():
        shutil.move(each, artist.disk)


def assert_as_bare_blender(artist, *folders):
    artist.run("blender", "-b", "shots/shot.blend", "-o", artist.folder / "bare" / "shot_", "-a")
    for folder in folders:
        for name in ("shot_0001.png", "shot_0002.png"):
            ours, bare = (read_pixels(artist.disk / each / name) for each in (folder, "bare"))
            assert np.array_equal(ours, bare)


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_scene_travels_through_breaks_and_a_new_version_sends_what_changed(queue, artist):
    sky = artist.folder / "textures" / "sky é.png"
    paint(sky, (0.2, 0.4, 0.9), MB)
    make_project(artist, sky)
    before, link = contents_of(artist.disk), artist.through_a_link()
    size = sum(map(len, before.values()))

    link.cut_after(size // 2, "up")
    adding = artist.start("add", "shots/shot.blend", "--hold", "--set", "reuse=yes")
    eventually(lambda: link.is_cut)
    psutil.Process(queue.pid()).kill()
    link.mend()
    printed, listed = adding.communicate()
    first = int(printed)
    assert "4 files" in listed
    assert all(f"{artist.folder / e.relative_to(artist.disk)}\n" in listed for e in before)
    assert size < link.bytes["up"] < size + 2.2 * MB  # at most one part went twice

    # The held job keeps the sky that it was sent with.
    artist.run("blender", "-b", "shots/shot.blend", "-o", artist.folder / "old" / "shot_", "-a")
    new_sky, scene = artist.disk / "textures" / sky.name, artist.disk / "shots" / "shot.blend"
    paint(new_sky, (0.9, 0.9, 0.1), MB)
    with scene.open("ab") as file:
        file.write(b"\0" * 8)
    before, sent = contents_of(artist.disk), link.bytes["up"]
    added = artist.cli("add", "shots/shot.blend", "--set", "reuse=yes")
    sent = link.bytes["up"] - sent
    assert "2 files" in added.stderr
    assert sent <= 1.01 * (scene.stat().st_size + new_sky.stat().st_size)

    artist.cli("resume", first)
    artist.cli("wait")
    assert_as_bare_blender(artist, "shots/render/v2")
    for old in (artist.disk / "old").iterdir():
        assert np.array_equal(read_pixels(old), read_pixels(scene.parent / "render" / old.name))
    assert before.items() <= contents_of(artist.disk).items()
    assert not [*artist.disk.rglob(".*")]
    shown = artist.show(first)
    assert shown["file"] == str(artist.folder / "shots" / "shot.blend")
    assert shown["outputs"][0] == str(artist.folder / "shots" / "render" / "shot_0001.png")
    assert "prioq-copy" not in str(shown) + artist.cli("log", first).stdout

    # Only the artist has the latest save. Nothing in it has changed, so no frame is rendered.
    assert "only from there" in queue.cli("update", first, status=1).stderr
    artist.cli("update", first)
    artist.cli("wait", first)
    shown = artist.show(first)
    assert shown["frames_reused"] == 2
    assert all((artist.disk / os.path.relpath(e, artist.folder)).exists() for e in shown["outputs"])


def test_a_shared_file_is_not_sent_and_the_artists_own_frames_stay(queue, artist):
    sky = queue.folder / "shared" / "sky.png"
    paint(sky, (0.2, 0.9, 0.4))
    queue.client.send(protocol.ShareFolder(SharedFolder(str(sky.parent))))
    make_project(artist, sky)
    own = make_picture(artist.disk / "shots" / "render" / "shot_0002.png")
    before = own.read_bytes()

    added = artist.cli("add", "shots/shot.blend")
    artist.cli("wait")

    assert "3 files" in added.stderr
    assert "sky.png" not in added.stderr
    assert "is there already, so this goes to v2" in added.stderr
    assert own.read_bytes() == before
    assert_as_bare_blender(artist, "shots/render/v2")
