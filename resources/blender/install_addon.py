"""Runs inside Blender, with the user's own preferences: installs the add-on and switches it on."""

import json
import shutil
import sys
from pathlib import Path

import bpy

MODULE = "send_to_prioq"


def install(record):
    folder = bpy.utils.user_resource("SCRIPTS", path="addons")
    if not folder:
        raise RuntimeError("Blender has no folder for add-ons")
    Path(folder).mkdir(parents=True, exist_ok=True)
    addon = Path(folder, f"{MODULE}.py")
    shutil.copyfile(Path(__file__).with_name(addon.name), addon)
    addon.with_suffix(".json").write_text(json.dumps(record), encoding="ascii")
    if MODULE not in bpy.context.preferences.addons:
        bpy.utils.refresh_script_paths()
        if bpy.ops.preferences.addon_enable(module=MODULE) != {"FINISHED"}:
            raise RuntimeError("Blender would not switch it on")
        if bpy.ops.wm.save_userpref() != {"FINISHED"}:
            raise RuntimeError("Blender could not save its preferences")


def main():
    try:
        if bpy.app.version < (3, 2):
            raise RuntimeError("it needs Blender 3.2 or later")
        install(json.loads(Path(sys.argv[-1]).read_text(encoding="ascii")))
        answer = {"version": bpy.app.version_string}
    except OSError as error:
        answer = {"problem": f"{error.filename} cannot be written ({error.strerror})"}
    except RuntimeError as error:
        answer = {"problem": str(error).strip().rstrip(".")}
    print("\nPRIOQ " + json.dumps(answer), flush=True)


main()
