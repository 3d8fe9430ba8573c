"""Choosing where a scene's frames, passes and movie go."""

import bisect
import os
import re
import tempfile
from pathlib import Path

from msgspec import Struct

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import format_frames
from prioq_gui.common.uploads import at_home
from prioq_gui.recipes.blender.scenes import FileOutput, Outputs, Scene
from prioq_gui.recipes.media.quality import Quality
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import as_file_name

_SIZE_MARK = re.compile("\ue000([xy])([0-9]+)\ue001")  # see resources/blender/prioq_paths.py


class Destination(Struct, kw_only=True):
    """The names of some frames. A path with the camera's name in it has one for each camera."""

    pattern: Pattern
    extras: dict[str, Pattern]  # the passes, by their keys
    frames: str = ""


class OutputPlanner:
    def __init__(self, planner: Planner, scene: Scene, camera: str, percent: int) -> None:
        if scene.outputs is None:
            raise BadInputError(
                f'Blender cannot read an output path of the scene "{scene.name}". '
                f"It says: {scene.path_fault}"
            )
        self._planner, self._scene, self._camera, self._usual = (
            planner,
            scene,
            camera,
            scene.outputs,
        )
        self._size = {"x": scene.width * percent // 100, "y": scene.height * percent // 100}
        self.fed = [each.key for each in self._usual.passes if each.is_fed]
        if not (scene.saves_output or self.fed):
            raise BadInputError(
                f"{planner.source.name} would save nothing: its Output is turned off, and it has "
                "no File Output node. Turn Output on, in Blender's Output properties."
            )
        # The pass that stands for the frames, in a scene that saves only passes.
        self.main_pass = "" if scene.saves_output else self.fed.pop(0)

    def claim(self, frames: list[int], stem: str, quality: Quality | None) -> list[Destination]:
        by_outputs: dict[Outputs, list[int]] = {}
        for frame in sorted(frames):
            by_outputs.setdefault(self._outputs_at(frame), []).append(frame)
        by_pattern: dict[Pattern, list[int]] = {}
        for outputs, its_frames in by_outputs.items():
            for pattern in self._wanted(outputs, stem).values():
                by_pattern.setdefault(pattern, []).extend(its_frames)
        claimed: dict[Pattern, Pattern] = {}
        destinations = []
        for outputs, its_frames in by_outputs.items():
            wanted = self._wanted(outputs, stem)
            for key, pattern in wanted.items():
                if pattern not in claimed:
                    claimed[pattern] = self._planner.claim_frames(
                        pattern, by_pattern[pattern], None if key else quality, extra=bool(key)
                    )
            extras = {key: claimed[pattern] for key, pattern in wanted.items()}
            destinations.append(
                Destination(pattern=extras.pop(""), extras=extras, frames=format_frames(its_frames))
            )
        return destinations

    def movie_path(self, first_frame: int) -> str:
        if self._scene.movie is None:
            return ""
        outputs = self._outputs_at(first_frame)
        stem, extension = os.path.splitext(os.path.basename(self._sized(outputs.movie_path)))
        if self._planner.request.frames:  # Blender's name for it has the scene's own range in it
            stem = self._planner.cargo.stem
        name = "_".join(filter(None, [stem, self._camera_folder(outputs.main)])) + extension
        return os.path.join(self._own_folder(outputs.main), name)

    def _outputs_at(self, frame: int) -> Outputs:
        camera, cuts = self._camera, self._scene.cuts
        if cuts and not camera:
            camera = cuts[max(bisect.bisect(cuts, frame, key=lambda cut: cut[0]) - 1, 0)][1]
        return self._scene.outputs_by_camera.get(camera, self._usual)

    def _wanted(self, outputs: Outputs, stem: str) -> dict[str, Pattern]:
        """By key. That of the frames themselves is empty, and comes first."""
        passes = {each.key: self._pass_pattern(each) for each in outputs.passes}
        main = passes.pop(self.main_pass, None) or self._main_pattern(outputs.main, stem)
        return {"": main, **passes}

    def _main_pattern(self, output: FileOutput, stem: str) -> Pattern:
        planner = self._planner
        folder = planner.folder(self._own_folder(output))
        if Path(at_home(folder)).resolve() in (
            Path("/tmp").resolve(),
            Path(tempfile.gettempdir()).resolve(),
        ):
            planner.warnings.append(
                f"The frames go to {folder}, which many computers empty at a restart. "
                "Choose an output folder to keep them."
            )
        if self._scene.movie:
            return Pattern(os.path.join(folder, f"{stem}_frames"), f"{stem}_", 4, ".png")
        head = output.head or (f"{stem}_" if planner.request.output else "")
        return self._pattern(folder, output, head)

    def _pass_pattern(self, output: FileOutput) -> Pattern:
        folder = self._own_folder(output)
        if self._planner.request.output:
            folder = os.path.join(self._planner.folder(""), os.path.basename(folder))
        return self._pattern(folder, output, output.head)

    def _pattern(self, folder: str, output: FileOutput, head: str) -> Pattern:
        folder = os.path.normpath(os.path.join(folder, self._camera_folder(output)))
        return Pattern(folder, self._sized(head), output.pad, self._sized(output.tail))

    def _camera_folder(self, output: FileOutput) -> str:
        """Jobs for two cameras must not share names, which the scene's own path may see to."""
        others = (
            each
            for camera, outputs in self._scene.outputs_by_camera.items()
            if camera != self._camera
            for each in (outputs.main, *outputs.passes)
        )
        is_apart = self._scene.outputs_by_camera and output not in others
        return "" if is_apart and not self._planner.request.output else as_file_name(self._camera)

    def _own_folder(self, output: FileOutput) -> str:
        """Where the scene asks to write, unless that is a path of another kind of computer."""
        planner, folder = self._planner, self._sized(output.folder)
        if senders := planner.senders(folder):
            return senders
        if (access := planner.access) is not None and (shared := access.on_host(folder)):
            return shared
        if access is None and os.path.isabs(folder):
            return folder
        beside = planner.homeward(os.path.join(os.path.dirname(planner.source.path), "render"))
        if not planner.request.output:
            whose = "one that the host shares" if access else "one of this computer's"
            planner.warnings.append(
                f'The output folder "{folder}" is not {whose}, so {beside} is used.'
            )
        return beside

    def _sized(self, text: str) -> str:
        return _SIZE_MARK.sub(lambda mark: str(self._size[mark[1]]).zfill(int(mark[2])), text)
