"""Runs inside Blender: builds the scene or makes one seeded edit, and saves it."""

import array
import json
import math
import os
import random
import sys

import bpy

ORDER = json.loads(sys.argv[-1])
FOLDER = os.path.dirname(ORDER["file"])
FRAMES = 5
EDITS = {}
chance = random.Random(ORDER["seed"])
things = bpy.data.objects


def edit(kind):
    def note(change):
        EDITS[f"{kind}: {change.__name__}"] = change
        return change

    return note


def scene():
    return bpy.context.scene


def slightly():
    """Often less than a quick render would show."""
    return chance.choice([-1, 1]) * chance.choice([0.001, 0.02, 0.3])


def key(owner, path, values):
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def on_one_frame(owner, path, usual, unusual):
    odd = chance.randint(1, FRAMES)
    key(owner, path, {frame: unusual if frame == odd else usual for frame in range(1, FRAMES + 1)})


def node(tree, kind):
    return next(each for each in tree.nodes if each.bl_idname == kind)


def shader(name):
    return node(bpy.data.materials[name].node_tree, "ShaderNodeBsdfPrincipled")


def painted(thing, name):
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    thing.data.materials.append(material)
    return material.node_tree


def write_texture(name):
    image = bpy.data.images.new("new", 8, 8)
    pixels = array.array("f", [0.2, 0.5, 0.7, 1] * 64)
    pixels[4 * chance.randrange(64)] = chance.random()
    image.pixels.foreach_set(pixels)
    image.filepath_raw, image.file_format = os.path.join(FOLDER, name), "PNG"
    image.save()
    bpy.data.images.remove(image)


def write_library():
    mesh = bpy.data.meshes.new("Prop")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 1.5 + slightly())], [], [(0, 1, 2)])
    prop, group = things.new("Linked", mesh), bpy.data.collections.new("Props")
    group.objects.link(prop)
    bpy.data.libraries.write(os.path.join(FOLDER, "library.blend"), {group})
    bpy.data.batch_remove([group, prop, mesh])


def compositor():
    return getattr(scene(), "compositing_node_group", None) or scene().node_tree


def add_compositor():
    if bpy.app.version >= (5, 0):
        tree = scene().compositing_node_group = bpy.data.node_groups.new("C", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        layers, end = tree.nodes.new("CompositorNodeRLayers"), tree.nodes.new("NodeGroupOutput")
    else:
        scene().use_nodes = True
        tree = scene().node_tree
        layers, end = node(tree, "CompositorNodeRLayers"), node(tree, "CompositorNodeComposite")
    grade, saver = map(tree.nodes.new, ["CompositorNodeExposure", "CompositorNodeOutputFile"])
    if bpy.app.version >= (5, 0):
        saver.directory, saver.file_name, saver.format.media_type = "//passes", "", "IMAGE"
        saver.file_output_items.new("RGBA", "plain")
    else:
        saver.base_path, saver.file_slots[0].path = "//passes", "plain"
    saver.format.file_format, saver.format.color_depth = "OPEN_EXR", "32"
    tree.links.new(layers.outputs[0], grade.inputs[0])
    tree.links.new(layers.outputs[0], saver.inputs[0])
    tree.links.new(grade.outputs[0], end.inputs[0])


def add(kind, name, location, **shape):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=location, **shape)
    bpy.context.object.name = name
    return bpy.context.object


def build():
    """Frames 2 and 3 are the same, and so are 4 and 5."""
    render = scene().render
    engines = render.bl_rna.properties["engine"].enum_items.keys()
    render.engine = next((each for each in engines if ORDER["engine"] in each), ORDER["engine"])
    render.resolution_x, render.resolution_y, scene().frame_end = 48, 32, FRAMES
    render.filepath, render.image_settings.color_depth = "//render/shot_", "16"
    scene().cycles.samples, scene().cycles.use_denoising = 32, False
    scene().eevee.taa_render_samples = 3
    for name, small in (("shadow_cube_size", "64"), ("shadow_cascade_size", "64")):
        if bpy.app.version < (4, 2):
            setattr(scene().eevee, name, small)
    cube = things["Cube"]
    cube.active_material.name, cube.scale = "Paint", (0.6, 0.6, 0.6)
    spots = {1: -1, 2: 0, 3: 0, 4: 1, 5: 1}
    key(cube, "location", {frame: (0, y, 0) for frame, y in spots.items()})
    write_texture("floor.png")
    tree = painted(add("plane", "Floor", (0, 0, -0.6), size=9), "Floor")
    picture = tree.nodes.new("ShaderNodeTexImage")
    picture.image = bpy.data.images.load(os.path.join(FOLDER, "floor.png"))
    tree.links.new(picture.outputs[0], shader("Floor").inputs[0])
    painted(add("ico_sphere", "Speck", (1.5, -1, 0.4), radius=0.015), "Speck")
    painted(add("cube", "Offstage", (9, -16, 1), size=0.6), "Offstage")
    painted(add("cube", "Cellar", (0, 0, -9), size=0.6), "Cellar")
    painted(guest := add("cone", "Guest", (-1, -1.5, 0), radius1=0.4, depth=1), "Guest")
    key(guest, "hide_render", {1: True, 4: False})
    bpy.ops.object.text_add(location=(-2, 1, 0), rotation=(1.5, 0, 0.8))
    write_library()
    with bpy.data.libraries.load(os.path.join(FOLDER, "library.blend"), link=True) as (_, linked):
        linked.collections = ["Props"]
    holder = things.new("Holder", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", linked.collections[0]
    holder.location = (1, 1.5, -0.5)
    scene().collection.objects.link(holder)
    add_compositor()


@edit("objects")
def move():
    things[chance.choice(["Speck", "Guest", "Holder", "Text"])].location.x += slightly()


@edit("objects")
def move_offstage():
    things[chance.choice(["Offstage", "Cellar"])].location.z += slightly()


@edit("objects")
def change_a_pose():
    scene().frame_set(frame := chance.randint(1, FRAMES))
    things["Cube"].location.z += slightly()
    things["Cube"].keyframe_insert("location", frame=frame)


@edit("objects")
def push_a_vertex():
    mesh = things[chance.choice(["Cube", "Guest", "Speck"])].data
    chance.choice(mesh.vertices).co.z += slightly()


@edit("objects")
def smooth_a_face():
    for face in chance.sample(list(things["Cube"].data.polygons), 2):
        face.use_smooth ^= True


@edit("objects")
def shift_the_uvs():
    chance.choice(things["Floor"].data.uv_layers[0].data).uv.x += slightly()


@edit("objects")
def hide_from_some_rays():
    thing = things[chance.choice(["Cube", "Guest", "Offstage"])]
    name = chance.choice(["visible_diffuse", "visible_glossy", "visible_shadow", "is_holdout"])
    setattr(thing, name, not getattr(thing, name))


@edit("objects")
def hold_a_collection_out():
    group = scene().view_layers[0].layer_collection.children[0]
    name = chance.choice(["holdout", "indirect_only"])
    setattr(group, name, not getattr(group, name))


@edit("objects")
def retype():
    things["Text"].data.body = chance.choice(["Text", "Test", "Next"])


@edit("objects")
def reshape_what_is_no_mesh():
    if "Blob" not in things:
        for name, make in (
            ("Blob", bpy.ops.object.metaball_add),
            ("Sheet", bpy.ops.surface.primitive_nurbs_surface_surface_add),
            ("Wire", bpy.ops.curve.primitive_bezier_circle_add),
        ):
            make(radius=0.5, location=(chance.uniform(-2, 2), -2, 0.5))
            bpy.context.object.name = name
    odd = chance.sample(range(1, FRAMES + 1), 3)
    for frame in range(1, FRAMES + 1):
        size = [0.4 + 0.1 * (frame == each) for each in odd]
        key(things["Blob"].data.elements[0], "radius", {frame: size[0]})
        key(things["Sheet"].data.splines[0].points[5], "co", {frame: (0, 0, size[1], 1)})
        key(things["Wire"].data, "bevel_depth", {frame: size[2] / 4})


@edit("objects")
def tidy_up():
    """Nothing that shows."""
    things["Floor"].data.name = f"Floor {chance.random()}"
    bpy.data.materials.new("Unused").use_fake_user = True
    things["Cube"].select_set(not things["Cube"].select_get())
    scene().cursor.location.x += 1
    scene().frame_current = chance.randint(1, FRAMES)


@edit("materials")
def repaint():
    name = chance.choice(["Paint", "Speck", "Guest", "Offstage", "Cellar"])
    shader(name).inputs["Base Color"].default_value[0] = 0.5 + slightly()


@edit("materials")
def flash():
    on_one_frame(shader("Paint").inputs["Roughness"], "default_value", 0.5, 0.5 + slightly())


@edit("materials")
def tint_by_name():
    tree = bpy.data.materials["Guest"].node_tree
    if tree.nodes.get("Object Info") is None:
        info = tree.nodes.new("ShaderNodeObjectInfo")
        tree.links.new(info.outputs["Random"], shader("Guest").inputs["Metallic"])
    twin = next((each for each in things if each.name.startswith("Twin")), None)
    if twin is None:
        scene().collection.objects.link(twin := things.new("Twin", things["Guest"].data))
        twin.location = (2, 0, 0)
    twin.name = f"Twin {chance.random()}"


@edit("materials")
def paint_by_a_custom_property():
    tree = bpy.data.materials["Guest"].node_tree
    if tree.nodes.get("Attribute") is None:
        custom = tree.nodes.new("ShaderNodeAttribute")
        custom.attribute_type, custom.attribute_name = "OBJECT", "shine"
        tree.links.new(custom.outputs[2], shader("Guest").inputs["Roughness"])
    things["Guest"]["shine"] = 0.5 + slightly()


@edit("materials")
def paint_weights():
    tree, groups = bpy.data.materials["Paint"].node_tree, things["Cube"].vertex_groups
    if not groups:
        weights = tree.nodes.new("ShaderNodeAttribute")
        weights.attribute_name = groups.new(name="Rust").name
        tree.links.new(weights.outputs[2], shader("Paint").inputs["Metallic"])
    groups[0].add(list(range(8)), 0.5 + slightly(), "REPLACE")


@edit("materials")
def change_the_sky():
    node(scene().world.node_tree, "ShaderNodeBackground").inputs[1].default_value = 1 + slightly()


@edit("lights")
def dim():
    things["Light"].data.energy *= 1 + slightly()


@edit("lights")
def flicker():
    on_one_frame(things["Light"].data, "shadow_soft_size", 0.4, 0.4 + slightly())


@edit("textures")
def repaint_on_disk():
    before = os.stat(path := os.path.join(FOLDER, "floor.png"))
    write_texture("floor.png")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@edit("textures")
def read_as_data():
    colour = bpy.data.images["floor.png"].colorspace_settings
    colour.name = "Non-Color" if colour.name == "sRGB" else "sRGB"


@edit("libraries")
def publish_again():
    write_library()


@edit("modifiers")
def subdivide_only_the_render():
    modifiers = things["Cube"].modifiers
    smooth = modifiers.get("Smooth") or modifiers.new("Smooth", "SUBSURF")
    smooth.levels, smooth.render_levels = 0, smooth.render_levels % 2 + 1


@edit("modifiers")
def ripple():
    modifiers = things["Guest"].modifiers
    wave = modifiers.get("Wave") or modifiers.new("Wave", "WAVE")
    wave.show_viewport, wave.height, wave.speed = False, slightly(), chance.choice([0, 0.25])


@edit("modifiers")
def scatter():
    if (tree := bpy.data.node_groups.get("Scatter")) is None:
        tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
        if hasattr(tree, "interface"):
            tree.interface.new_socket("Shape", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        else:
            tree.outputs.new("NodeSocketGeometry", "Shape")
        kinds = ["GeometryNodeMeshGrid", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"]
        grid, copies, end, block = map(tree.nodes.new, [*kinds, "GeometryNodeMeshCube"])
        block.inputs[0].default_value = (0.1, 0.1, 0.1)
        tree.links.new(grid.outputs[0], copies.inputs[0])
        tree.links.new(block.outputs[0], copies.inputs["Instance"])
        tree.links.new(copies.outputs[0], end.inputs[0])
        add("plane", "Pebbles", (2, 0, -0.4)).modifiers.new("Scatter", "NODES").node_group = tree
    on_one_frame(node(tree, "GeometryNodeMeshGrid").inputs[0], "default_value", 1, 1 + slightly())


@edit("modifiers")
def grow_fur():
    if not (guest := things["Guest"]).particle_systems:
        guest.modifiers.new("Fur", "PARTICLE_SYSTEM")
    fur = guest.particle_systems[0].settings
    fur.type, fur.count, fur.hair_length = "HAIR", 20, 0.6 + slightly()
    fur.emit_from = "VERT"  # from faces, Blender 5.2 itself grows other hair each time


@edit("simulations")
def drop_a_cloth():
    cloth = things.get("Cloth") or add("grid", "Cloth", (1, -2, 1), x_subdivisions=3)
    modifier = cloth.modifiers.get("Cloth") or cloth.modifiers.new("Cloth", "CLOTH")
    bpy.ops.ptcache.free_bake_all()
    modifier.point_cache.frame_end, scene().gravity.z = FRAMES, -9.81 + slightly()
    bpy.ops.ptcache.bake_all()


@edit("simulations")
def throw_sparks():
    floor = things["Floor"]
    if not floor.particle_systems:
        floor.modifiers.new("Sparks", "PARTICLE_SYSTEM")
    bpy.ops.ptcache.free_bake_all()
    sparks = floor.particle_systems[0].settings
    sparks.count, sparks.frame_start, sparks.frame_end, sparks.particle_size = 6, 3, 4, 12
    sparks.render_type, sparks.instance_object = "OBJECT", things["Speck"]
    sparks.normal_factor, floor.particle_systems[0].point_cache.frame_end = 3 + slightly(), FRAMES
    bpy.ops.ptcache.bake_all()


@edit("cameras")
def zoom():
    on_one_frame(things["Camera"].data, "lens", 50, 50 + slightly())


@edit("cameras")
def pull_focus():
    focus = things["Camera"].data.dof
    focus.use_dof, focus.aperture_fstop = True, 0.5
    focus.focus_object = things[chance.choice(["Cube", "Holder", "Offstage"])]


@edit("cameras")
def cut():
    scene().timeline_markers.clear()
    if "Close" not in things:
        scene().collection.objects.link(close := things.new("Close", things["Camera"].data))
        close.matrix_world = things["Camera"].matrix_world
    things["Close"].location.z = things["Camera"].location.z + chance.choice([0, slightly()])
    for frame, name in ((1, "Camera"), (chance.randint(2, FRAMES), "Close")):
        scene().timeline_markers.new(f"to {name}", frame=frame).camera = things[name]


@edit("settings")
def expose():
    scene().view_settings.exposure += slightly()


@edit("settings")
def expose_one_frame():
    on_one_frame(scene().view_settings, "gamma", 1, 1 + slightly())


@edit("settings")
def resample():
    scene().cycles.samples = 24 + (scene().cycles.samples + 1) % 16
    scene().eevee.taa_render_samples = 2 + scene().eevee.taa_render_samples % 3


@edit("settings")
def bounce_less():
    scene().cycles.diffuse_bounces = chance.randint(0, 4)
    scene().render.filter_size = scene().cycles.filter_width = 1.5 + slightly()


@edit("settings")
def reseed():
    scene().cycles.use_animated_seed ^= True
    scene().cycles.seed += 1


@edit("settings")
def blur():
    scene().render.use_motion_blur ^= True
    if bpy.app.version < (4, 2):
        scene().eevee.use_motion_blur = scene().render.use_motion_blur


@edit("settings")
def persist():
    scene().render.use_persistent_data ^= True


@edit("settings")
def change_the_format():
    image = scene().render.image_settings
    wanted = chance.choice(["PNG", "JPEG", "OPEN_EXR", "OPEN_EXR_MULTILAYER", "TIFF"])
    if hasattr(image, "media_type"):
        image.media_type = "MULTI_LAYER_IMAGE" if "MULTI" in wanted else "IMAGE"
    image.file_format = wanted
    scene().view_layers[0].use_pass_vector = scene().view_layers[0].use_pass_z = "MULTI" in wanted


@edit("settings")
def restamp():
    render = scene().render
    render.use_stamp_marker = render.use_stamp_note = render.use_stamp_lens = True
    render.stamp_note_text = f"take {chance.randint(1, 2)}"
    render.fps, render.fps_base = chance.choice([(24, 1), (3, 1.001)])


@edit("compositor")
def grade():
    node(compositor(), "CompositorNodeExposure").inputs[1].default_value += slightly()


@edit("compositor")
def fade():
    socket = node(compositor(), "CompositorNodeExposure").inputs[1]
    on_one_frame(socket, "default_value", 0, math.fabs(slightly()))


@edit("compositor")
def bypass():
    node(compositor(), "CompositorNodeExposure").mute ^= True


def main():
    if ORDER["kind"] == "build":
        build()
    else:
        name = chance.choice([each for each in EDITS if each.startswith(ORDER["kind"])])
        EDITS[name]()
        print(f"EDIT {name}")
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=ORDER["file"], relative_remap=False)


main()
