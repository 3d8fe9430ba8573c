"""What a preset would make of one picture, by the same plan and filters as a real movie."""

import io
import os
import tempfile
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Preset, PresetLook, Sample
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.encode.extra_files import check_usable
from prioq_gui.recipes.encode.options import OPTIONS
from prioq_gui.recipes.encode.plan import USUAL_FPS, plan_encode
from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.encode.target import target_for
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.media.video import filters
from prioq_gui.recipes.media.video.timecode import Timecode
from prioq_gui.recipes.options import normal_key, with_defaults
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.presets import own_fields_of
from prioq_gui.recipes.programs.find import Tools

_SECONDS = 10
_LONGEST_SIDE = 960
_BY_THE_REAL_LENGTH = {"trim": "", "max_mb": 0.0, "loudness": 0.0}


class Trial(msgspec.Struct):
    settings: dict[str, Any]
    sample: Sample
    name: str
    warnings: list[str]


def plan_trial(preset: Preset, sample: Sample, folder: str) -> Trial:
    """Nothing is written in `folder`. A field that the sample lacks stands for itself."""
    given = set(map(normal_key, sample.fields))
    lacking = [name for name in own_fields_of(preset) if name not in given]
    fields = {name: name.upper() for name in lacking} | sample.fields
    cargo = Cargo(
        path=os.path.join(folder, "sample"),
        stem=sample.file,
        width=sample.width,
        height=sample.height,
        seconds=_SECONDS,
    )
    planner = Planner(
        request=JobRequest(project=sample.project, fields=fields, existing="replace"),
        source=Source(kind="sample"),
        cargo=cargo,
        cwd=folder,
        now=datetime.now(),
        is_taken=lambda _: False,
        preset=preset.name.strip() or "preset",
    )
    stop = plan_encode(planner, with_defaults(OPTIONS, preset.settings) | _BY_THE_REAL_LENGTH)
    notes = [f"Each job needs a field of its own called {name}." for name in lacking]
    name = os.path.relpath(stop.output, folder)
    return Trial(stop.settings, sample, name, [*notes, *planner.warnings])


def show_trial(trial: Trial, tools: Tools) -> PresetLook:
    from PIL import Image

    settings, sample = EncodeSettings.of(trial.settings), trial.sample
    check_usable(settings, tools)
    rate, source = Fraction(USUAL_FPS), Geometry(sample.width, sample.height)
    real = target_for(settings, source, rate, _SECONDS * round(rate), Timecode.of("", rate))
    target = replace(real, format=FORMATS["jpg_frames"], slate=None)
    shown = "x".join(map(str, target.frame.within(_LONGEST_SIDE, _LONGEST_SIDE).size))
    with tempfile.TemporaryDirectory(prefix="prioq-") as name:
        folder = Path(name)
        picture = Image.open(io.BytesIO(sample.picture)) if sample.picture else _test_card(source)
        picture.convert("RGB").save(folder / "source.bmp")
        chain = ["scale={}:{}".format(*target.geometry.size), *filters.from_rgb(target, folder)]
        chain += [*filters.finishing(target, folder, range(1, 2)), f"scale={shown}"]
        making = ["-i", "source.bmp", "-vf", ",".join(chain), "-frames:v", "1", "-q:v", "2"]
        run_ffmpeg(tools, [*making, "look.jpg"], folder, log=False)
        made, slate = (folder / "look.jpg").read_bytes(), io.BytesIO()
    if real.slate is not None:
        card = real.slate.draw(real.frame).convert("RGB")
        card.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        card.save(slate, "JPEG", quality=90)
    width, height = real.format.padded(*real.frame.size)
    return PresetLook(
        picture=made,
        slate=slate.getvalue(),
        name=trial.name,
        summary=f"{real.format.label} · {width}×{height}, from {source.width}×{source.height}",
        warnings=trial.warnings,
    )


def _test_card(source: Geometry) -> Any:
    """Its circle shows any stretching, its border any cropping, and its colours a LUT."""
    from PIL import Image, ImageDraw

    size = source.within(_LONGEST_SIDE, _LONGEST_SIDE).size
    ramp = Image.linear_gradient("L")
    bands = [ramp.rotate(90), ramp.rotate(180).point(lambda v: 60 + v // 2), ramp.rotate(270)]
    card = Image.merge("RGB", bands).resize(size)
    pen, radius = ImageDraw.Draw(card), min(size) // 4
    pen.circle((size[0] / 2, size[1] / 2), radius, (118, 118, 118), "white", 4)
    pen.rectangle((0, 0, size[0] - 1, size[1] - 1), None, "white", 4)
    return card
