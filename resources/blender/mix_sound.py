"""Writes a scene's sound over a range of frames."""

import os
import sys

import bpy

sys.dont_write_bytecode = True  # a new file inside a signed Mac app would break its seal
sys.path.insert(0, os.path.dirname(__file__))
import prioq_scene as shared  # noqa: E402
from prioq_relink import relink  # noqa: E402

orders = shared.read_orders()
if refusal := relink(orders.get("located", [])):
    shared.say(refused=refusal)
    sys.exit(1)
scene = bpy.data.scenes[orders["scene"]]
if bpy.context.window is not None:
    bpy.context.window.scene = scene
scene.frame_start, scene.frame_end = orders["first"], orders["last"]
bpy.ops.sound.mixdown(filepath=orders["path"], relative_path=False, container="FLAC", codec="FLAC")
