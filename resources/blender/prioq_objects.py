"""Digests of the objects that the renderer is given, after all modifiers and animation."""

import hashlib
import operator
import os
from array import array
from collections import defaultdict
from typing import Any

import bpy
import prioq_files as files
from prioq_digest import Reader, digest, layout, plain

# These are not drawn. Curves, text and metaballs come a second time, as meshes.
_UNSEEN = ("EMPTY", "ARMATURE", "LATTICE", "SPEAKER", "CAMERA", "CURVE", "FONT", "SURFACE", "META")
_HARMLESS = (
    *("matrix_", "location", "rotation_", "scale", "delta_", "lock_", "dimensions", "bound_box"),
    *("mode", "active_", "hide_viewport", "hide_select", "total_", "is_editmode", "use_paint_"),
)
_EDITING_STATE = (".select", ".hide", ".sculpt", ".uv_", ".vs.", ".es.", ".pn.")
# By an attribute's type: the field that holds it, its type in an array, and how many there are.
_FIELDS = {
    "FLOAT": ("value", "f", 1),
    "INT": ("value", "i", 1),
    "INT8": ("value", "i", 1),
    "BOOLEAN": ("value", "b", 1),
    "FLOAT2": ("vector", "f", 2),
    "FLOAT_VECTOR": ("vector", "f", 3),
    "FLOAT_COLOR": ("color", "f", 4),
    "BYTE_COLOR": ("color", "f", 4),
    "INT16_2D": ("value", "i", 2),
    "INT32_2D": ("value", "i", 2),
    "QUATERNION": ("value", "f", 4),
    "FLOAT4X4": ("value", "f", 16),
}
# What Blender has made attributes of, one by one, up to version 4.
_OF_AN_OLD_MESH = (
    ("vertices", "co", "f", 3),
    ("edges", "vertices", "i", 2),
    ("edges", "use_edge_sharp", "b", 1),
    ("edges", "crease", "f", 1),
    ("loops", "vertex_index", "i", 1),
    ("polygons", "material_index", "i", 1),
    ("polygons", "use_smooth", "b", 1),
)


def _column(items: Any, field: str, kind: str, width: int) -> str:
    values = array(kind, [0]) * (len(items) * width)
    if values:
        items.foreach_get(field, values)
    return hashlib.sha256(values).hexdigest()


def _settings(block: Any) -> object:
    simple, lists, *_ = layout(block)
    return [
        plain(getattr(block, name)) for name in simple + lists if not name.startswith(_HARMLESS)
    ]


class ObjectReader:
    def __init__(self, reader: Reader, depsgraph: bpy.types.Depsgraph) -> None:
        self._reader, self._depsgraph = reader, depsgraph
        self._roles: dict[bpy.types.Object, set[tuple[bool, ...]]] = defaultdict(set)
        self._note_roles(depsgraph.view_layer.layer_collection)
        scene = depsgraph.scene
        while scene := scene.background_set:
            for layer in scene.view_layers:
                self._note_roles(layer.layer_collection)
        self._objects: dict[tuple[int, int], bytes] = {}
        self._shapes: dict[int, tuple[int, str]] = {}

    def _note_roles(self, group: Any, above: tuple[bool, ...] = (False,) * 3) -> None:
        """What its collections make of each object."""
        own = (group.holdout, group.indirect_only, group.collection.hide_render)
        role = tuple(map(operator.or_, above, own))
        for thing in () if group.exclude else group.collection.objects:
            self._roles[thing].add(role)
        for child in group.children:
            self._note_roles(child, role)

    def read_all(self) -> str:
        total, names = hashlib.sha256(), hashlib.sha256()
        for instance in self._depsgraph.object_instances:
            thing = instance.object
            if thing.type in _UNSEEN:
                continue
            numbers = [value for row in instance.matrix_world for value in row]
            numbers += instance.show_self, instance.show_particles
            total.update(self._object(thing))
            if instance.is_instance:
                numbers += *instance.uv, *instance.orco
                total.update(self._object(instance.parent))
                total.update(array("i", instance.persistent_id))
                names.update(array("q", [instance.random_id]))
            total.update(array("f", numbers))
        self._reader.names.append(names.hexdigest())
        return total.hexdigest()

    def _object(self, thing: bpy.types.Object) -> bytes:
        # Blender hands out every instance in one and the same object.
        key = thing.original.as_pointer(), thing.data.as_pointer() if thing.data else 0
        if key not in self._objects:
            self._objects[key] = digest(self._read_object(thing)).encode()
        return self._objects[key]

    def _read_object(self, thing: bpy.types.Object) -> object:
        reader, original = self._reader, thing.original
        ancestor = original
        while ancestor.parent:  # which names its asset in a cryptomatte
            ancestor = ancestor.parent
        reader.names += thing.name, ancestor.name
        slots = thing.material_slots if thing.data else ()  # an empty's crash Blender 3.4
        inner = (getattr(thing, name, None) for name in ("cycles", "light_linking", "display"))
        return (
            _settings(thing),
            [reader.value(each) for each in inner],
            sorted(self._roles[original]),
            [reader.value(slot.material) for slot in slots],
            reader.custom(thing, original.data),
            self._weights(thing),
            self._modifiers(thing),
            None if thing.type in _UNSEEN else self._data(thing.data),
        )

    def _weights(self, thing: bpy.types.Object) -> object:
        """Vertex groups, which Blender lists apart from the attributes, if a material reads one."""
        groups = [group.name for group in thing.vertex_groups]
        if thing.type != "MESH" or self._reader.attributes.isdisjoint(groups):
            return None
        return groups, [[(e.group, e.weight) for e in each.groups] for each in thing.data.vertices]

    def _modifiers(self, thing: bpy.types.Object) -> list[object]:
        """What a renderer takes from the modifiers themselves."""
        found: list[object] = []
        for each in (each for each in thing.modifiers if each.show_render):
            if each.type == "SUBSURF":
                found.append(
                    [getattr(each, name) for name in layout(each)[0] if "time" not in name]
                )
            elif each.type == "FLUID":
                self._reader.is_partial |= each.fluid_type == "DOMAIN"
            elif each.type == "PARTICLE_SYSTEM":
                system = each.particle_system
                found.append(_settings(system.settings))
                if system.settings.render_type == "PATH":  # whose children cannot be read
                    self._reader.is_partial = True
                    found += [
                        _column(guide.hair_keys, "co_local", "f", 3) for guide in system.particles
                    ]
        rest = thing.original.data
        found += [plain(getattr(rest, f"texspace_{name}", 0)) for name in ("location", "size")]
        if isinstance(rest, bpy.types.Mesh) and (thing.modifiers or rest.shape_keys):
            points = rest.shape_keys.reference_key.data if rest.shape_keys else rest.vertices
            found.append(_column(points, "co", "f", 3))  # where generated textures stick
        return found

    def _data(self, data: Any) -> object:
        """With its number, since objects that share a mesh render a little differently."""
        key = data.as_pointer()
        if key not in self._shapes:
            self._shapes[key] = len(self._shapes), digest(self._read_data(data))
        return self._shapes[key]

    def _read_data(self, data: Any) -> object:
        reader, kind = self._reader, data.bl_rna.identifier
        if isinstance(data, bpy.types.Light):
            return reader.block(data)
        materials = [reader.value(each) for each in getattr(data, "materials", ())]
        if kind == "Mesh":
            shape = self._mesh(data)
        elif kind == "Curves":
            shape = _column(data.curves, "first_point_index", "i", 1), self._attributes(data)
        elif kind == "PointCloud":
            shape = self._attributes(data)
        else:  # a volume, a drawing or a light probe
            reader.is_partial = True
            path = bpy.path.abspath(getattr(data, "filepath", ""), library=data.library)
            shape = path and files.stamps_of_sequence(os.path.normpath(path))
        return _settings(data), materials, shape

    def _mesh(self, mesh: bpy.types.Mesh) -> object:
        found: list[object] = [self._attributes(mesh), _column(mesh.polygons, "loop_start", "i", 1)]
        found.append([(layer.name, layer.active_render) for layer in mesh.uv_layers])
        found.append(getattr(mesh.color_attributes, "render_color_index", 0))
        found.append(self._reader.value(getattr(mesh, "cycles", None)))
        self._reader.is_partial |= mesh.texture_mesh is not None
        if bpy.app.version < (4, 0):
            found += [_column(getattr(mesh, name), *rest) for name, *rest in _OF_AN_OLD_MESH]
            found += [_column(layer.data, "uv", "f", 2) for layer in mesh.uv_layers]
            creases = getattr(mesh, "vertex_creases", ())
            found += [_column(layer.data, "value", "f", 1) for layer in creases]
        if mesh.has_custom_normals and bpy.app.version < (4, 1):
            copy = mesh.copy()  # since working them out changes the mesh
            copy.calc_normals_split()
            found.append(_column(copy.loops, "normal", "f", 3))
            bpy.data.meshes.remove(copy)
        elif mesh.has_custom_normals:
            found.append(_column(mesh.corner_normals, "vector", "f", 3))
        return found

    def _attributes(self, data: Any) -> list[object]:
        return sorted(
            (each.name, each.domain, _column(each.data, *_FIELDS[each.data_type]))
            for each in data.attributes
            if each.data_type != "STRING" and not each.name.startswith(_EDITING_STATE)
        )
