"""The ffmpeg filters that take a described picture to a movie's frame.

None of them counts frames, since ffmpeg builds them anew when a video's size changes midway.
"""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.movie_formats import MovieFormat
from prioq_gui.recipes.media.video import burn_in
from prioq_gui.recipes.media.video.overlays import Marks, Slate, overlay_filter
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.media.video.timecode import Timecode

_EXACTLY = "flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"
_SAME_SHAPE = 0.03  # such as 704 and 720 columns of one broadcast


@dataclass(frozen=True, kw_only=True)
class Target:
    """The movie that is to be made."""

    format: MovieFormat
    geometry: Geometry  # of the whole picture
    rate: Fraction
    reframed: Geometry | None = None  # a frame of another size, with the picture at its centre
    lut: str = ""  # a file's path
    burn_in: str | None = None  # the title
    timecode: Timecode | None = None  # of the picture's first frame, if that is burnt in
    marks: Marks | None = None
    slate: Slate | None = None

    @property
    def frame(self) -> Geometry:
        """Without the format's padding."""
        return self.reframed or self.geometry

    @property
    def shown(self) -> Geometry:
        """As much of the picture as is in the frame."""
        width, height = map(min, self.geometry.size, self.frame.size)
        return Geometry(width, height, 1, self.geometry.pixel_aspect)

    @property
    def lead(self) -> int:
        """The frames before the picture's first."""
        return self.slate.frames if self.slate else 0

    @property
    def is_plain(self) -> bool:
        """Whether it is the whole picture, with nothing added."""
        added = (self.reframed, self.timecode, self.marks, self.slate)
        return not self.lut and self.burn_in is None and all(each is None for each in added)

    @property
    def burn_in_share(self) -> float:
        """How much of the shown picture's height a burn-in covers, from the bottom."""
        if self.burn_in is None and self.timecode is None:
            return 0
        height, below = self.shown.height, (self.frame.height - self.shown.height) // 2
        return max(burn_in.band_height(self.frame.height) - below, 0) / height


def from_video(video: Video, target: Target, folder: Path, lut_points: int = 65) -> list[str]:
    """From decoded frames, which ffmpeg has set upright, to the target's picture."""
    keeps_alpha = target.format.keeps_alpha and video.alpha != "none"
    levels = "pc" if video.is_full_range else "tv"
    coding = f"in_color_matrix={video.matrix}:in_range={levels}:" if video.matrix else ""
    is_direct = video.matrix == "bt709" and video.colour.is_for_screen and video.alpha == "none"
    if is_direct and not (target.format.rgb or target.lut):
        pixels = _before_padding(target)
        return [f"scale={_fit(target)}:{coding}{_to_movie(pixels)}", _letterbox(target)]
    filters = [f"scale={coding}{_EXACTLY}", "format=gbrp16le"]
    if video.alpha != "none":
        filters[-1] = "format=gbrap16le"
    if not video.colour.is_for_screen:
        from prioq_gui.recipes.media.video.lut import lut_filters

        filters += ["unpremultiply=inplace=1"] * (video.alpha == "premultiplied")
        filters += lut_filters(video.colour, folder, lut_points)
    is_straight = video.alpha == "straight" or (
        video.alpha == "premultiplied" and not video.colour.is_for_screen
    )
    # Multiplied colour is the picture over black, and it scales with no fringe.
    filters += ["premultiply=inplace=1"] * is_straight
    filters.append(f"scale={_fit(target)}:{_EXACTLY}")
    filters.append("unpremultiply=inplace=1" if keeps_alpha else "format=gbrp16le")
    return [*filters, *from_rgb(target, folder), _letterbox(target)]


def unchanged(video: Video, target: Target) -> list[str] | None:
    """In place of `from_video`, if the frames suit the target as they are. They are not copied.

    A frame of another size than the first ends ffmpeg with `SizeChangedError`.
    """
    geometry, wanted = target.geometry, target.format
    is_same = video.geometry.upright == geometry and wanted.padded(*geometry.size) == geometry.size
    is_coded_alike = (video.pixels, video.matrix) == (wanted.pixels, "bt709")
    is_plain = video.colour.is_for_screen and video.alpha == "none" and not video.is_full_range
    if target.lut or target.reframed or wanted.rgb:
        return None
    if not (is_same and is_coded_alike and is_plain and video.is_steady):
        return None
    guard = f"crop=w='if(eq(iw,{geometry.width})*eq(ih,{geometry.height}),iw,0)'"
    return [guard, f"format={wanted.pixels}"]


def from_rgb(target: Target, folder: Path) -> list[str]:
    filters = []
    if target.lut:
        from prioq_gui.recipes.media.video.lut import look_filter

        filters = [f"format=gbr{'a' if target.format.keeps_alpha else ''}p16le"]
        filters.append(look_filter(target.lut, folder))
    if target.format.rgb:
        return [*filters, f"format={target.format.rgb}"]
    return [*filters, f"scale={_to_movie(_before_padding(target))}"]


def finishing(target: Target, folder: Path, numbers: range = range(0), skip: int = 0) -> list[str]:
    """From the target's picture to what the encoder takes.

    `numbers` are those of the picture's frames, and `skip` frames of the movie came before.
    """
    frame, movie_format = target.frame, target.format
    shape = Fraction(frame.pixel_aspect).limit_denominator(1000)
    pixels = movie_format.rgb or _before_padding(target)
    filters = [*_reframing(target), f"setsar={shape}:max=10000"]
    filters += _drawing(target, folder, pixels, numbers, skip)
    if movie_format.is_gif:  # a palette for each frame needs no second pass, and little memory
        return [*filters, "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"]
    if movie_format.rgb:
        as_jpeg = f"scale=out_color_matrix=bt601:out_range=pc:{_EXACTLY}"
        converting = [] if pixels == movie_format.pixels else [as_jpeg]
        return [*filters, *converting, f"format={movie_format.pixels}"]
    width, height = movie_format.padded(*frame.size)
    if (width, height) != frame.size:
        filters += [*_repeated_edge(frame), f"pad={width}:{height}:0:0:black@0"]
    if pixels != movie_format.pixels:
        filters.append(f"scale=in_color_matrix=bt709:in_range=tv:{_to_movie(movie_format.pixels)}")
    return [*filters, "setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709"]


def _reframing(target: Target) -> list[str]:
    if target.reframed is None:
        return []
    shown, frame = target.shown, target.frame
    return [
        f"crop={shown.width}:{shown.height}:exact=1",
        f"pad={frame.width}:{frame.height}:-1:-1:black@0",
    ]


def _drawing(target: Target, folder: Path, pixels: str, numbers: range, skip: int) -> list[str]:
    filters, frame = [], target.frame
    if target.marks is not None:
        filters.append(overlay_filter(target.marks.draw(frame), "marks", pixels, folder))
    frames_on = f"max(round(t*{target.rate})+({skip - target.lead}),0)"
    signs = target.timecode.signs(frames_on) if target.timecode is not None else []
    if target.burn_in is not None:
        signs += [*([" "] if signs else []), *burn_in.number_signs(numbers, frames_on)]
    if signs:
        title = target.burn_in or ""
        filters.append(burn_in.burn_in_filter(title, signs, frame.size, pixels, folder))
    if target.slate is not None and skip < target.lead:
        until = float((target.lead - skip - Fraction(1, 2)) / target.rate)
        filters.append(overlay_filter(target.slate.draw(frame), "slate", pixels, folder, until))
    return filters


def _repeated_edge(geometry: Geometry) -> list[str]:
    """To an even size. Pairs of pixels share a colour, so black would fade the last row."""
    right, bottom = geometry.width % 2, geometry.height % 2
    if not (right or bottom):
        return []
    return [f"pad=iw+{right}:ih+{bottom}", f"fillborders=right={right}:bottom={bottom}:mode=smear"]


def _to_movie(pixels: str) -> str:
    return f"out_color_matrix=bt709:out_range=tv:{_EXACTLY},format={pixels}"


def _before_padding(target: Target) -> str:
    """Padding and cropping are done in full colour, or an odd last row would be lost."""
    movie_format = target.format
    if not target.reframed and movie_format.padded(*target.frame.size) == target.frame.size:
        return movie_format.pixels
    return f"yuv{'a' * movie_format.keeps_alpha}444p{'10le' * movie_format.is_deep}"


def _fit(target: Target) -> str:
    """The size for `scale`. A frame of another shape than the first is fitted inside."""
    width, height = target.geometry.size
    wider = f"dar/{target.geometry.aspect:.6f}"
    across = f"if(lt({wider},{1 - _SAME_SHAPE}),2*ceil({width}*{wider}/2-0.5),{width})"
    down = f"if(gt({wider},{1 + _SAME_SHAPE}),2*ceil({height}/({wider})/2-0.5),{height})"
    return f"w='{across}':h='{down}'"


def _letterbox(target: Target) -> str:
    return f"pad={target.geometry.width}:{target.geometry.height}:-1:-1:black@0"
