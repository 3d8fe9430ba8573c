"""A scene in a copy of another computer's files, beside Blender's own render of the original."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from prioq_gui.common.copies import FOLDER, in_copy
from prioq_gui.recipes.blender.inspection import inspect_scene
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.store.history import History
from tests.support.made_files import flat, write_image
from tests.support.media import (
    bare_frames,
    make_scene,
    pixels_in,
    read_pixels,
    run_in_blender,
    with_texture,
)
from tests.support.real_farm import RealFarm, blind_to

# Six glowing squares. Each gets its colour or its place from another kind of file.
BUILD = """
import bpy, os, struct, sys
top = sys.argv[-1]

def start():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0
    return bpy.context.scene

def save(name):
    bpy.ops.wm.save_as_mainfile(filepath=f"{top}/{name}", relative_remap=False, compress=True)

def square(name, x, picture, source="FILE"):
    bpy.ops.mesh.primitive_plane_add(size=1, location=(x, 0, 0))
    thing, material = bpy.context.object, bpy.data.materials.new(name)
    thing.name, material.use_nodes = name, True
    thing.data.materials.append(material)
    tree = material.node_tree
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new(name, 1, 1, tiled=source == "TILED")
    node.image.source, node.image.filepath = source, picture
    node.image_user.frame_duration = 2
    tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[0])
    return thing

def load(name, path):
    with bpy.data.libraries.load(f"{top}/{path}", link=True) as (_, wanted):
        wanted.collections = [name]
    return wanted.collections[0]

def link(name, path):
    holder = bpy.data.objects.new(name, None)
    holder.instance_type, holder.instance_collection = "COLLECTION", load(name, path)
    bpy.context.scene.collection.objects.link(holder)
    return holder

def gather(name, *things):
    collection = bpy.data.collections.new(name)
    collection.use_fake_user = True
    for thing in things:
        collection.objects.link(thing)

start()
gather("Deep", square("deep", -2, f"{top}/maps/deep.png"))
puppet = square("puppet", 0, "//../maps/prop.png")
bpy.ops.object.armature_add()
puppet.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
puppet.vertex_groups.new(name="Bone").add(range(4), 1, "ADD")
gather("Rig", puppet, bpy.context.object)
save("far/deep.blend")

scene = start()
save("props/prop.blend")
cloth = square("cloth", -1, "//../maps/prop.png")
cache = cloth.modifiers.new("Cloth", "CLOTH").point_cache
cache.frame_end, cache.use_disk_cache, scene.gravity = 2, True, (0, 300, 0)
bpy.ops.ptcache.bake_all()
gather("Prop", cloth, link("Deep", "far/deep.blend"))
save("props/prop.blend")

scene = start()
save("shots/shot.blend")
link("Prop", "props/prop.blend")
scene.collection.children.link(linked := load("Rig", "far/deep.blend"))
rig = linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
scene.collection.children.unlink(linked)
next(each for each in rig.objects if each.pose).pose.bones[0].location.z = 1.2
square("tiles", 0, f"{top}/maps/skin.<UDIM>.png", "TILED")
square("footage", 1, f"{top}/maps/plate_0001.png", "SEQUENCE")
moved = square("moved", 2, "//" + "../" * 40 + f"{top[1:]}/maps/high.png")
with open(f"{top}/maps/move.mdd", "wb") as file:
    points = [n for at in (0, 0.7) for v in moved.data.vertices for n in (v.co.x, v.co.y - at, 0)]
    file.write(struct.pack(">2i26f", 2, 4, 0, 1, *points))
moved.modifiers.new("Cache", "MESH_CACHE").filepath = f"{top}/maps/move.mdd"
bpy.ops.object.camera_add(location=(0, 0, 9))
scene.camera, scene.render.engine, scene.frame_end = bpy.context.object, "CYCLES", 2
scene.cycles.samples, scene.cycles.use_denoising = 1, False
scene.render.resolution_x, scene.render.resolution_y = 64, 48
scene.render.filepath = f"{top}/own/shot_"
save("shots/shot.blend")
bpy.ops.wm.open_mainfile(filepath=f"{top}/shots/shot.blend")
bpy.ops.render.render(animation=True)
"""
TOOLS = Tools({}, "")
PICTURES = ["deep", "prop", "skin.1001", "skin.1002", "plate_0001", "plate_0002", "high"]


def paint(path, *colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, flat(colour, (4, 4)), "uint8")


def collect(scene, folder):
    """Copies the scene and what inspection says that it reads. Returns the scene's copy."""
    root = str(folder / FOLDER)
    for path in [str(scene), *inspect_scene(str(scene), TOOLS).reads]:
        os.makedirs(os.path.dirname(copy := in_copy(root, path)), exist_ok=True)
        (shutil.copytree if os.path.isdir(path) else shutil.copy2)(path, copy)
    return Path(in_copy(root, str(scene)))


def frames_in(folder):
    return np.array([read_pixels(path) for path in sorted(folder.glob("*.png"))])


@pytest.fixture
def project(tmp_path):
    top = tmp_path / "my project"
    for at, name in enumerate(PICTURES):
        paint(top / "maps" / f"{name}.png", at / 7, 1 - at / 7, 0.5)
    for name in ("far", "props", "shots"):
        (top / name).mkdir()
    run_in_blender(BUILD, top)
    return top


def test_a_copy_renders_as_its_original_did_in_the_same_states(queue, run, project, tmp_path):
    scene, own = project / "shots" / "shot.blend", frames_in(project / "own")
    assert not np.array_equal(*own)
    copy = collect(scene, tmp_path / "one")
    again = collect(copy, tmp_path / "two")
    run(scene, "--output", tmp_path / "first", "--set", "reuse=yes")

    # This computer has other files at the same paths.
    shutil.copy(project / "far" / "deep.blend", project / "props" / "prop.blend")
    for name in PICTURES:
        paint(project / "maps" / f"{name}.png", 1, 1, 1)
    run(copy, "--output", tmp_path / "second", "--set", "reuse=yes")
    assert np.array_equal(frames_in(tmp_path / "second"), own)

    shutil.rmtree(project)
    shutil.rmtree(tmp_path / "one")
    run(again, "--output", tmp_path / "third", "--set", "reuse=yes")
    assert np.array_equal(frames_in(tmp_path / "third"), own)
    with closing(History(next(queue.home.rglob("history.db")))) as history:
        known = [history.known_frames([str(each)], [1, 2], 9) for each in (scene, copy, again)]
    states = [{each.frame: each.evidence.state for each in frames} for frames in known]
    assert states[0] == states[1] == states[2]
    assert states[0][1] != states[0][2]

    source = inspect_scene(str(again), TOOLS)
    assert (source.fixed_reads, source.warnings) == ([], [])
    assert {Path(path).stem for path in source.reads} == {
        *(*PICTURES, "move", "blendcache_prop"),
    }
    assert all(Path(path).is_relative_to(again.parents[1]) for path in source.reads)


def test_the_paths_of_windows_are_mended_and_this_computers_files_are_never_read(tmp_path):
    root = str(tmp_path / FOLDER)
    typed = [r"d:\maps\a.png", r"\\nas\share\b.png", r"//..\..\..\c.png", f"{tmp_path}/here.png"]
    wanted = [in_copy(root, path) for path in [*typed[:2], r"C:\c.png", typed[3]]]
    for path in [*wanted[:3], typed[3]]:
        paint(Path(path), 1, 0, 0)
    changes = f"""
for path in {typed!r}:
    node = scene.world.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new("map", 1, 1)
    node.image.source, node.image.filepath = "FILE", path
"""
    scene = make_scene(in_copy(root, r"C:\shots\shot.blend"), 1, changes)
    source = inspect_scene(str(scene), TOOLS)
    assert source.reads == sorted(wanted)
    assert [each.split(";")[0] for each in source.warnings] == ["here.png is missing"]


def test_a_path_that_cannot_be_mended_is_refused(refusal, tmp_path):
    sky = tmp_path.joinpath(*["long" * 50] * 4, "sky.png")
    paint(sky, 0, 0, 1)
    scene = make_scene(tmp_path / "shot.blend", 1, with_texture(sky))
    copy = collect(scene, tmp_path / ("deep" * 50))
    assert "names sky.png by a path that cannot be pointed at its copy" in refusal(copy)


WRITE_CACHES = """
import bpy, sys
bpy.utils.expose_bundled_modules()
import openvdb
for frame in (1, 2):
    grid = openvdb.FloatGrid()
    grid.name = "density"
    grid.fill((-1, -1, -1), (frame, frame, frame), 1.0)
    openvdb.write(f"{sys.argv[-1]}/smoke_00{frame}.vdb", grids=[grid])
bpy.data.objects["Cube"].modifiers.new("wave", "WAVE").height = 2
bpy.ops.wm.alembic_export(filepath=f"{sys.argv[-1]}/wave.abc", end=2, as_background_job=False)
"""
READ_CACHES = """
cube.hide_render = True
bpy.ops.wm.alembic_import(filepath="{0}/wave.abc", as_background_job=False, relative_path=False)
smoke = bpy.data.volumes.new("smoke")
smoke.filepath, smoke.is_sequence, smoke.frame_duration = "{0}/smoke_001.vdb", True, 2
scene.collection.objects.link(bpy.data.objects.new("smoke", smoke))
"""


@pytest.mark.blender_since(4, 5)
def test_alembic_files_and_volumes_reach_a_worker_that_cannot_see_them(queue, tmp_path):
    (caches := tmp_path / "show" / "caches").mkdir(parents=True)
    run_in_blender(WRITE_CACHES, caches)
    scene = make_scene(caches.parent / "shot.blend", 2, READ_CACHES.format(caches))
    RealFarm(queue).join("laptop", before=blind_to(caches.parent))
    queue.wait_for(queue.add(scene), "done")
    made = pixels_in(caches.parent / "render")
    assert made == bare_frames(scene, tmp_path / "bare")
    for name in ("wave.abc", "smoke_002.vdb"):  # each of them shows in the frames
        (caches / name).unlink()
        before, made = made, bare_frames(scene, tmp_path / "bare")
        assert made != before
