"""Seeded edits of a real scene. After each, every file must equal bare Blender's render.

python -m tests.edits.run ENGINE EDITS [SEED] uses the `blender` that is first on PATH.
"""

import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import OpenImageIO as oiio

from tests.benchmarks.bench import fresh_queue
from tests.support.media import run_in_blender

KINDS = (
    *("objects", "materials", "lights", "textures", "libraries"),
    *("modifiers", "simulations", "cameras", "settings", "compositor"),
)
# Without Lens, which Blender 3.4 has wrong after a cut if it is keyed.
STAMPS = ("File", "Time", "Frame", "Camera", "Scene", "Marker", "Note")
EDITS_PER_SCENE = 15


@dataclass
class Tally:
    edits: Counter = field(default_factory=Counter)
    frames: int = 0
    reused: int = 0
    wrong: list = field(default_factory=list)


def contents(path):
    """The pixels of every part, and the stamps that say which frame it is."""
    count = oiio.ImageBuf(str(path)).nsubimages or 1  # it is 0 for a TIFF
    parts = [oiio.ImageBuf(str(path), n, 0) for n in range(count)]
    assert all(part.read(n, 0, force=True) for n, part in enumerate(parts)), path
    stamps = {key: parts[0].spec().get_string_attribute(key) for key in STAMPS}
    if path.suffix == ".jpg":  # whose comments OpenImageIO does not read as stamps
        found = (path.read_bytes().partition(f"Blender:{key}:".encode())[2] for key in STAMPS)
        stamps = dict(zip(STAMPS, (each.partition(b"\xff")[0] for each in found), strict=True))
    return [part.get_pixels(oiio.FLOAT).tobytes() for part in parts], stamps


def change(file, to, engine, kind, seed):
    order = json.dumps({"file": str(to), "engine": engine, "kind": kind, "seed": seed})
    command = ["blender", "-b", str(file or "--factory-startup"), "--python-exit-code", "1"]
    command += ["--python", str(Path(__file__).with_name("in_blender.py")), "--", order]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.partition("EDIT ")[2].partition("\n")[0]


def blenders_own(file):
    run_in_blender("import bpy; bpy.ops.render.render(animation=True)", file=file)
    folders = [*filter(Path.exists, [file.parent / "render", file.parent / "passes"])]
    found = {path.name: contents(path) for folder in folders for path in folder.iterdir()}
    for folder in folders:
        shutil.rmtree(folder)
    return found


def compare(queue, job_id, file, edit, tally):
    job = queue.wait_for(job_id, "done")
    ours, own = {Path(path).name: contents(Path(path)) for path in job.outputs}, blenders_own(file)
    assert sorted(ours) == sorted(own), edit
    copied = job.stop_details[0].frames_copied
    for name in (name for name in own if ours[name] != own[name]):
        how = ours[name][1].items() ^ own[name][1].items() or "pixels"
        tally.wrong.append(f"{edit}: {name} differs in {how}; reused: {copied or 'none'}")
        print("WRONG", tally.wrong[-1], flush=True)
    tally.frames, tally.reused = tally.frames + 5, tally.reused + job.frames_reused
    print(f"{edit}: reused {copied or 'none'}", flush=True)


def edit_one_scene(queue, folder, engine, kinds, chance, tally, flags=()):
    """Each edit is saved over the file or as its next version, and the job is updated."""
    folder.mkdir()
    change(None, file := folder / "shot_v1.blend", engine, "build", 0)
    job = queue.add(file, "--output", folder / "ours", *flags)
    compare(queue, job, file, "the first render", tally)
    for number, kind in enumerate(kinds, 2):
        before, file = file, chance.choice([file, folder / f"shot_v{number}.blend"])
        edit = change(before, file, engine, kind, chance.randrange(10**9))
        queue.cli("update", job, *([] if file == before else ["--file", file]))
        compare(queue, job, file, edit, tally)
        tally.edits[kind] += 1


def main(engine, edits, seed=1):
    chance, tally, left = random.Random(int(seed)), Tally(), int(edits)
    weights = [{"objects": 5, "settings": 5, "materials": 3}.get(kind, 1.5) for kind in KINDS]
    with fresh_queue() as queue:
        queue.set("previews", False)
        while left > 0:
            kinds = chance.choices(KINDS, weights, k=min(left, EDITS_PER_SCENE))
            flags = ["--set", f"reuse={chance.choice(['auto', 'auto', 'yes'])}"]
            flags += ["--existing", chance.choice(["version", "replace"])]
            print("A new scene:", *flags)
            edit_one_scene(queue, queue.folder / f"s{left}", engine, kinds, chance, tally, flags)
            left -= len(kinds)
    print(f"{tally.edits.total()} edits: {dict(tally.edits)}")
    print(
        f"{tally.reused} of {tally.frames} frames were reused; {len(tally.wrong)} files are wrong"
    )
    return bool(tally.wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
