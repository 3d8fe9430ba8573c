"""Digests of Blender's data: equal for two things that render alike, and otherwise not.

Every property counts unless it is listed here as harmless, so that one which a later Blender adds
counts too.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import bpy
import prioq_files as files

_DEEPEST = 40
_HARMLESS = frozenset(
    {
        *("rna_type", "animation_data", "select", "show_expanded", "annotation", "grease_pencil"),
        *("active_aov", "active_aov_index", "active_lightgroup", "active_lightgroup_index"),
        *("active_input_index", "active_item_index", "active_index", "background_images"),
        *("texture_paint_images", "texture_paint_slots", "paint_active_slot", "paint_clone_slot"),
        *("preview_render_type", "use_preview_world", "preview_samples", "taa_samples"),
        *("frame_current", "interface"),
    }
)
_PATHS_OF_FILE_OUTPUT = ("base_path", "directory", "file_name")
_HARMLESS_IN = {
    "CompositorNodeOutputFile": _PATHS_OF_FILE_OUTPUT,
    "NodeOutputFileSlotFile": ("path",),
    "NodeOutputFileSlotLayer": ("name",),
    "NodeCompositorFileOutputItem": ("name",),
    "RenderSettings": (
        *("filepath", "ffmpeg", "bake", "use_overwrite", "use_placeholder", "stereo_views"),
        *("threads", "threads_mode", "use_lock_interface"),
    ),
    "ViewLayer": (
        *("layer_collection", "active_layer_collection", "objects", "depsgraph"),
        "freestyle_settings",
    ),
    "Scene": (
        *("camera", "world", "background_set", "objects", "collection", "view_layers", "cursor"),
        *("frame_subframe", "frame_float", "frame_current_final", "frame_start", "frame_end"),
        *("frame_step", "frame_preview_start", "frame_preview_end", "use_preview_range"),
        *("keying_sets", "keying_sets_all", "tool_settings", "transform_orientation_slots"),
        *("timeline_markers", "sequence_editor", "rigidbody_world", "active_clip"),
        *("simulation_frame_start", "simulation_frame_end"),
    ),
}
_OF_AN_IMAGE = (
    *("source", "alpha_mode", "use_half_precision", "use_view_as_render", "use_deinterlace"),
    *("generated_type", "generated_width", "generated_height", "use_generated_float"),
)
_WALKED = (bpy.types.Material, bpy.types.World, bpy.types.Light, bpy.types.Camera)
_READING_HIDDEN_DATA = ("ShaderNodeParticleInfo", "ShaderNodeTexPointDensity")

_layouts: dict[tuple[str, int], tuple[list[str], ...]] = {}


class DoubtError(Exception):
    """Nothing shows whether this frame would come out as another did. The text says why."""


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def plain(value: Any) -> Any:
    """With every digit, which Blender's vectors do not print."""
    if isinstance(value, set):
        return sorted(value)
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    return [plain(each) for each in value]


def layout(struct: Any) -> tuple[list[str], ...]:
    """The names of its simple values, lists of values, files, and further structures."""
    kind = struct.bl_rna
    if (key := (kind.identifier, kind.as_pointer())) not in _layouts:
        base = bpy.types.Node if isinstance(struct, bpy.types.Node) else bpy.types.ID
        inherited = {each.as_pointer() for each in base.bl_rna.properties}
        harmless = _HARMLESS.union(_HARMLESS_IN.get(kind.identifier, ()))
        simple, lists, paths, inner = found = [], [], [], []
        for each in kind.properties:
            name = each.identifier
            # An add-on's own settings act only through what it changes.
            is_an_addons = isinstance(struct, bpy.types.ID | bpy.types.ViewLayer) and (
                each.is_runtime and not name.startswith("cycles")
            )
            if name in harmless or each.as_pointer() in inherited or is_an_addons:
                continue
            if each.type in ("POINTER", "COLLECTION"):
                inner.append(name)
            elif each.subtype == "FILE_PATH":
                paths.append(name)
            else:
                is_list = getattr(each, "is_array", False) or each.is_enum_flag
                (lists if is_list else simple).append(name)
        _layouts[key] = found
    return _layouts[key]


def _end(socket: bpy.types.NodeSocket) -> tuple[str, str]:
    return socket.node.name, socket.identifier


class Reader:
    """Reads one evaluation of a scene, and notes what else the picture turns out to depend on."""

    def __init__(self, scene: bpy.types.Scene, depsgraph: Any = None) -> None:
        self.depends_on_frame = False
        self.depends_on_names = False
        self.is_partial = False  # something in the picture cannot be read
        self.names: list[object] = []
        self.attributes: set[str] = set()  # that materials read
        self._scene, self._depsgraph = scene.original, depsgraph
        self._blocks: dict[int, str] = {}
        self._depth = 0

    def finish(self, *parts: object) -> str:
        is_timed = self.depends_on_frame or self.is_partial
        frame = self._scene.frame_current if is_timed else None
        return digest(parts, frame, self.depends_on_names and self.names)

    def struct(self, struct: Any) -> list[object]:
        simple, lists, paths, inner = layout(struct)
        if self._depth > _DEEPEST:
            raise DoubtError("its node groups are nested too deeply")
        self._depth += 1
        found = [
            [getattr(struct, name) for name in simple],
            [plain(getattr(struct, name)) for name in lists],
            [files.content(getattr(struct, name), struct.id_data.library) for name in paths],
            [self.value(getattr(struct, name)) for name in inner],
        ]
        self._depth -= 1
        return found

    def value(self, value: Any) -> object:
        if isinstance(value, bpy.types.ID):
            return self.block(value)
        if isinstance(value, bpy.types.bpy_struct):
            return self.struct(value)
        if isinstance(value, bpy.types.bpy_prop_collection):
            return [self.value(each) for each in value]
        return plain(value)

    def custom(self, *owners: Any) -> object:
        """Those of their custom properties that the materials read so far may ask for."""
        names = sorted(name.removeprefix('["').removesuffix('"]') for name in self.attributes)
        return [[self.value(each.get(name)) for name in names] for each in filter(None, owners)]

    def block(self, block: bpy.types.ID) -> str:
        if self._depsgraph is not None and not block.is_evaluated:
            block = block.evaluated_get(self._depsgraph)
        key = block.as_pointer()
        if key not in self._blocks:
            self._blocks[key] = "itself"
            self.names.append(block.name)
            self._blocks[key] = digest(self._read_block(block))
        return self._blocks[key]

    def _read_block(self, block: Any) -> object:
        if isinstance(block, _WALKED):
            return block.bl_rna.identifier, self.struct(block)
        if isinstance(block, bpy.types.NodeTree):
            return self._tree(block)
        if isinstance(block, bpy.types.Image):
            return self._image(block.original)
        if isinstance(block, bpy.types.Text):
            return block.original.as_string()
        if isinstance(block, bpy.types.Scene) and block.original == self._scene:
            return "this scene"
        if isinstance(block, bpy.types.Object) and self._depsgraph is not None:
            return self._pointed_at(block)
        if isinstance(block, bpy.types.Collection) and self._depsgraph is not None:
            return self._light_linking(block.original)
        raise DoubtError(f'it uses the {block.bl_rna.name.lower()} "{block.name}"')

    def _pointed_at(self, thing: bpy.types.Object) -> object:
        """An object as a camera, a point of focus or a texture's origin."""
        bones = [plain(bone.matrix) for bone in thing.pose.bones] if thing.pose else []
        lens = self.block(thing.data) if thing.type == "CAMERA" else None
        return plain(thing.matrix_world), bones, lens

    def _light_linking(self, collection: bpy.types.Collection) -> object:
        self.depends_on_names = True
        members = (*collection.collection_objects, *collection.collection_children)
        return (
            [each.light_linking.link_state for each in members],
            [each.name_full for each in collection.objects],
            [self._light_linking(each) for each in collection.children],
        )

    def _tree(self, tree: bpy.types.NodeTree) -> object:
        nodes = sorted(tree.nodes, key=lambda node: node.name)  # selecting one changes their order
        links = [
            (_end(each.from_socket), _end(each.to_socket), each.is_muted, each.is_valid)
            for each in tree.links
        ]
        sockets = tree.interface.items_tree if hasattr(tree, "interface") else tree.inputs
        settings = [getattr(tree, name) for name in layout(tree)[0]]
        return [self._node(node) for node in nodes], links, self._defaults(sockets), settings

    def _node(self, node: bpy.types.Node) -> object:
        kind = node.bl_idname
        if kind == "ShaderNodeScript":
            raise DoubtError("a material has an OSL script")
        self.depends_on_frame |= "Time" in kind
        self.depends_on_names |= kind == "ShaderNodeObjectInfo" and node.outputs["Random"].is_linked
        self.is_partial |= kind in _READING_HIDDEN_DATA
        if kind == "ShaderNodeAttribute":
            self.attributes.add(node.attribute_name)
            self.is_partial |= node.attribute_type != "GEOMETRY"
        has_layers = node.type == "OUTPUT_FILE" and node.format.file_format == "OPEN_EXR_MULTILAYER"
        layers = [socket.name for socket in node.inputs] if has_layers else []
        sockets = self._defaults((*node.inputs, *node.outputs))
        return node.name, kind, node.mute, self.struct(node), sockets, layers

    def _defaults(self, sockets: Iterable[Any]) -> list[object]:
        found = []
        for socket in sockets:
            value = getattr(socket, "default_value", None)
            if value and isinstance(value, str) and "FilePath" in socket.bl_rna.identifier:
                value = files.content(value, socket.id_data.library)
            found.append(value if isinstance(value, float) else self.value(value))
        return found

    def _image(self, image: bpy.types.Image) -> object:
        """Its other properties would load it."""
        if image.source == "VIEWER" or image.use_multiview:
            raise DoubtError(f'it uses the image "{image.name}"')
        self.depends_on_frame |= image.source in ("SEQUENCE", "MOVIE")
        settings = [getattr(image, name) for name in _OF_AN_IMAGE]
        tiles = [(tile.number, plain(getattr(tile, "generated_color", 0))) for tile in image.tiles]
        colour = image.colorspace_settings.name, plain(image.generated_color)
        return settings, tiles, colour, files.of_image(image)
