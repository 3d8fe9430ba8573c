"""Sets the open scene up as a job asks for it."""

from typing import Any

import bpy
import prioq_cards as cards
import prioq_scene as shared
from prioq_relink import relink


def chosen_scene(orders: dict[str, Any]) -> bpy.types.Scene | None:
    """The scene, ready to render. With none, it has said why."""
    refusal = relink(orders.get("located", []))
    scene = bpy.data.scenes.get(orders["scene"])
    if refusal:
        shared.say(refused=refusal)
    elif scene is None:
        shared.say(refused=f'The file no longer has the scene "{orders["scene"]}".')
    elif orders["camera"] and orders["camera"] not in scene.objects:
        shared.say(refused=f'The scene no longer has the camera "{orders["camera"]}".')
    else:
        # Blender would turn it on after the first frame in EEVEE, and the rest would differ.
        bpy.context.preferences.system.use_gpu_subdivision = False
        _apply_choices(scene, orders)
        shared.write_frames_not_movie(scene, orders["opaque"])
        if bpy.context.window is not None:  # simulations are kept only for the active scene
            bpy.context.window.scene = scene
        bpy.context.evaluated_depsgraph_get()
        return scene
    return None


def _apply_choices(scene: bpy.types.Scene, orders: dict[str, Any]) -> None:
    if orders["camera"]:
        for marker in scene.timeline_markers:  # first, since Blender 5 switches as each is changed
            marker.camera = None
        scene.camera = scene.objects[orders["camera"]]
    if orders["view_layer"]:
        scene.render.use_single_layer = False
        for layer in scene.view_layers:
            layer.use = layer.name in orders["view_layer"]
        _drop_keys(scene, *(layer.path_from_id("use") for layer in scene.view_layers))
    if orders["percent"]:
        scene.render.resolution_percentage = orders["percent"]
    if orders["samples"]:
        scene.eevee.taa_render_samples = orders["samples"]
        _drop_keys(scene, "cycles.samples", "eevee.taa_render_samples", "].samples")
    if scene.render.engine == "CYCLES":
        _set_up_cycles(scene, orders)


def _set_up_cycles(scene: bpy.types.Scene, orders: dict[str, Any]) -> None:
    import _cycles

    if orders["samples"]:
        scene.cycles.samples = orders["samples"]
        for layer in scene.view_layers:
            layer.samples = 0
    if orders["device"] != "scene":
        scene.cycles.device = orders["device"].upper()
    if orders.get("card"):
        scene.cycles.device = "GPU"
        _choose_card(orders["card"], orders["card_number"])
    preferences = bpy.context.preferences.addons["cycles"].preferences
    if scene.cycles.device == "GPU" and not preferences.has_active_device():
        shared.say(
            warning="The scene asks for the graphics card, and Blender has none chosen, so it "
            "renders on the CPU. Choose one in Blender's Preferences, under System."
        )
    if not _cycles.with_openimagedenoise and not preferences.get_devices_for_type("OPTIX"):
        if scene.cycles.use_denoising:
            shared.say(
                warning="This Blender was built without a denoiser, so frames keep their noise."
            )
        for each in bpy.data.scenes:
            each.cycles.use_denoising = False


def _choose_card(wanted: str, number: int | None) -> None:
    """`number` is given if each Blender on this computer is to have a card of its own."""
    offered = cards.offered()
    if number is not None and offered:
        wanted = list(offered)[number % len(offered)]
    if wanted in offered:
        cards.use_only(offered[wanted])
        print(f"Rendering on {wanted}.")
    elif offered:
        shared.say(warning=f"This computer has no {wanted}, so Blender's usual cards are used.")


def _drop_keys(scene: bpy.types.Scene, *paths: str) -> None:
    """So that a setting which the job has chosen holds, even where the scene animates it."""
    if (animation := scene.animation_data) is None:
        return
    curves = list(animation.drivers)
    for action in filter(None, [animation.action]):
        strips = [strip for layer in getattr(action, "layers", ()) for strip in layer.strips]
        curves += [each for strip in strips for bag in strip.channelbags for each in bag.fcurves]
        curves += getattr(action, "fcurves", ())
    for curve in curves:
        curve.mute |= curve.data_path.endswith(paths)
