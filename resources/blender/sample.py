"""Builds the sample scene: a ball that bounces past some blocks."""

import math
import sys

import bpy

FRAMES = 36


def paint(colour: tuple[float, float, float], roughness: float) -> None:
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = (*colour, 1)
    shader.inputs["Roughness"].default_value = roughness
    bpy.context.object.data.materials.append(material)


bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.world = bpy.data.worlds.new("Sky")
scene.world.color = (0.25, 0.4, 0.7)

bpy.ops.mesh.primitive_plane_add(size=200)
paint((0.1, 0.16, 0.28), 0.9)
for index, colour in enumerate([(0.05, 0.45, 0.4), (0.8, 0.55, 0.1), (0.3, 0.15, 0.6)]):
    bpy.ops.mesh.primitive_cube_add(
        size=1.3, location=(2.6 * index - 2.6, 2.5, 0.65), rotation=(0, 0, 0.5 + index)
    )
    paint(colour, 0.6)

bpy.ops.mesh.primitive_uv_sphere_add(radius=0.7)
bpy.ops.object.shade_smooth()
paint((0.9, 0.16, 0.04), 0.35)
for frame in range(1, FRAMES + 1):
    along = (frame - 1) / (FRAMES - 1)
    height = 0.7 + 1.8 * abs(math.cos(2.5 * math.pi * along)) * (1 - 0.5 * along)
    bpy.context.object.location = (6 * along - 3, 0, height)
    bpy.context.object.keyframe_insert("location", frame=frame)

bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0.1, -0.7))
bpy.context.object.data.energy = 4
bpy.ops.object.camera_add(location=(0, -11, 4.2), rotation=(math.radians(76), 0, 0))
scene.camera = bpy.context.object

scene.render.engine = "CYCLES"
scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 12, 2, False
scene.render.resolution_x, scene.render.resolution_y = 480, 270
scene.frame_end = FRAMES
scene.render.filepath = "//render/bounce_"
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1], relative_remap=False)
