"""What Blender tells us about a .blend file."""

from msgspec import Struct

from prioq_gui.recipes.media.colour.look import Look


class FileOutput(Struct, kw_only=True, frozen=True):
    """A sequence that the scene or one of its File Output nodes writes."""

    key: str
    folder: str
    head: str
    pad: int
    tail: str
    is_fed: bool = True  # something is linked to it, so it is sure to be written


class Outputs(Struct, kw_only=True, frozen=True):
    main: FileOutput
    passes: tuple[FileOutput, ...]
    movie_path: str


class Movie(Struct, kw_only=True):
    codec: str
    profile: str = ""  # of ProRes
    has_alpha: bool = False
    volume: float = 1.0


class Scene(Struct, kw_only=True):
    name: str
    first: int
    last: int
    step: int
    fps: float
    width: int  # at 100%
    height: int
    percent: int
    crop: tuple[float, float]  # the share of each side that a cropped render region keeps
    camera: str
    cameras: list[str]
    needs_camera: bool
    view_layers: list[str]
    has_layer_on: bool
    layers_on: list[str] = []
    composites_to_nowhere: bool
    outputs: Outputs | None = None  # None if Blender cannot read a path, for this reason:
    path_fault: str = ""
    outputs_by_camera: dict[str, Outputs] = {}  # if a path has the camera's name in it
    cuts: list[tuple[int, str]] = []  # from which frames markers switch to which cameras
    has_separate_views: bool = False  # such as a file for each eye
    saves_output: bool = True
    bytes_per_pixel: float
    movie: Movie | None
    has_sound: bool
    unbaked: list[str]  # objects whose simulation must be played from its start
    bakes_on_disk: int = 0  # of geometry nodes
    look: Look
    engine: str = ""
    samples: int = 1
    least_samples: int = 0  # that Cycles gives any view layer; 0 for other engines


class BlendFile(Struct, kw_only=True):
    blender: str = ""  # the program that read it
    version: tuple[int, ...]
    saved_by: tuple[int, ...]
    active: str
    scenes: list[Scene]
    missing: list[str]
    reads: list[str] = []  # the missing ones too
    fixed_reads: list[str] = []
    needs_scripts: bool
    known_as: str = ""  # its file name, or that of the original if the add-on sent it as a copy
    cards: list[str] = []
