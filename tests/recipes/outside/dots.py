"""The renderer that `dots_recipe` drives. A scene is JSON, and can ask for a frame to go wrong."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

version, action, *arguments = sys.argv[1:]
if action == "--version":
    sys.exit(print(f"Dots {version}"))
scene = json.loads(Path(arguments[0]).read_text())
if action == "describe":
    sys.exit(print(json.dumps(scene)))

folder, colour, *frames = arguments[1:]
for frame in map(int, frames):
    with open("rendered", "a") as notes:
        print(f"{Path(arguments[0]).stem}{frame}", file=notes)
    print("progress 50", flush=True)
    while (gate := scene.get("gates", {}).get(str(frame))) and not os.path.exists(gate):
        print("progress 50", flush=True)
        time.sleep(0.05)
    fault, path = scene.get("faults", {}).get(str(frame)), Path(folder, f"{frame}.png")
    if fault == "exit":
        sys.exit("Error: out of dots")
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :, ["red", "green", "blue"].index(colour)] = 10 * frame
    oiio.ImageBuf(pixels).write(str(path))
    if fault == "cut":
        os.truncate(path, 60)
    elif fault == "mark":
        path.write_bytes(path.read_bytes() + b"unlicensed")
    print("saved", path.name, flush=True)
