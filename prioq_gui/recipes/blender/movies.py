"""The movie that a scene is set to write, and the nearest that PrioQ makes."""

from prioq_gui.api.routes import RouteStop
from prioq_gui.recipes.blender.scenes import Movie, Scene
from prioq_gui.recipes.media.colour.spaces import DISPLAYS, SCREEN
from prioq_gui.recipes.media.movie_formats import FORMATS

_SAME = {"H264": "h264", "H265": "h265", "WEBM": "webm", "DNXHD": "dnxhr", "PRORES": "prores422"}
_LOSSLESS = ("FFV1", "HUFFYUV", "PNG", "QTRLE", "AVI_RAW")


def nearest_format(movie: Movie) -> str:
    is_4444 = movie.codec == "PRORES" and movie.profile.startswith("4444")
    if is_4444 or movie.codec in _LOSSLESS:
        return "prores4444"
    return _SAME.get(movie.codec, "h264")


def is_only_for_opaque_movie(scene: Scene, ahead: list[RouteStop]) -> bool:
    """Whether the frames go to a movie with no alpha, and nowhere else."""
    if scene.movie is None or scene.movie.has_alpha or not ahead or ahead[0].recipe != "encode":
        return False
    if any(stop.after for stop in ahead):  # another branch may get the frames too
        return False
    settings = ahead[0].settings
    return not (FORMATS[str(settings.get("format", "h264"))].keeps_alpha or settings.get("pass_on"))


def differences(scene: Scene, ahead: list[RouteStop]) -> list[str]:
    """Warnings on what Blender's own movie would have, and ours will not."""
    formats = [stop.settings.get("format", "h264") for stop in ahead if stop.recipe == "encode"]
    found, movie = [], scene.movie
    if movie and movie.codec not in _SAME and nearest_format(movie) in formats:
        found.append(
            f"The scene asks for the codec {movie.codec}, which PrioQ does not write, so the movie "
            f"is {FORMATS[nearest_format(movie)].label}. Its frames are kept as PNG."
        )
    if formats and scene.has_separate_views:
        found.append(
            "The scene has several views. The frames of all are kept, and the movie shows the "
            "first, which is the left eye. For both in one movie, set Views Format to Stereo 3D."
        )
    if formats and DISPLAYS.get(scene.look.display, SCREEN) != SCREEN:
        found.append(
            f"The scene is set for a {scene.look.display} display. Its frames keep that, and the "
            "movie is converted to Rec.709."
        )
    return found
