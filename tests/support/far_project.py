"""A scene with textures and a linked library, on the disk of a `FarGuest`."""

import os
import shutil

import numpy as np

from tests.support.media import make_picture, make_scene, read_pixels, with_texture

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


def make_project(artist, sky, frames=2):
    """Made at the guest's paths, and then moved onto the disk that only the guest has."""
    library = artist.folder / "library"
    paint(library / "paint.png", (0.9, 0.1, 0.1), 3 * MB)
    props = PROPS.format(paint=str(library / "paint.png"), library=str(library / "props.blend"))
    make_scene(artist.folder / "shots" / "shot.blend", frames, with_texture(sky) + props)
    for each in artist.folder.iterdir():
        shutil.move(each, artist.disk)


def assert_as_bare_blender(artist, *folders):
    artist.run("blender", "-b", "shots/shot.blend", "-o", artist.folder / "bare" / "shot_", "-a")
    for folder in folders:
        for name in os.listdir(artist.disk / "bare"):
            ours, bare = (read_pixels(artist.disk / each / name) for each in (folder, "bare"))
            assert np.array_equal(ours, bare)
