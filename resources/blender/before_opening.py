"""Runs before the scene is opened, whose caches are looked up by its name as soon as it is."""

import os
import sys

import bpy

sys.dont_write_bytecode = True  # a new file inside a signed Mac app would break its seal
sys.path.insert(0, os.path.dirname(__file__))
import prioq_copy  # noqa: E402
import prioq_name  # noqa: E402


@bpy.app.handlers.persistent
def mend_copy(*_: object) -> None:
    """Before the scene is first evaluated. The rest is left to the script that renders."""
    prioq_copy.mend_links()


bpy.app.handlers.load_post.insert(0, mend_copy)
bpy.app.handlers.load_post.insert(0, prioq_name.go_by_ordered_name)
