"""The name, timecode and frame number along the bottom of a movie.

They are drawn here with our own font, since many builds of ffmpeg have no text filter or no fonts.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from prioq_gui.common.shipped import shipped

if TYPE_CHECKING:  # the queue process imports this file, and seldom needs to draw
    from PIL import ImageFont

_BOX = (0, 0, 0, 153)
_PADDING = 4
_DIGIT_WIDTH = 0.7  # at most, as a share of the size of its font
_SIGNS = "0123456789- "
_NOT_IN_ANY_FONT = "\U0010ffff"


def band_height(height: int) -> int:
    """How many rows it may cover. Those above are an even number, as shared colour needs."""
    wanted = round(1.25 * _font_size(height)) + 2 * _PADDING + height // 40
    return height - max(height - wanted, 0) // 2 * 2


def undrawable(title: str) -> str:
    """The characters that the font lacks."""
    font = font_of(16)
    lacking = bytes(font.getmask(_NOT_IN_ANY_FONT))
    signs = dict.fromkeys("".join(title.split()))
    return "".join(sign for sign in signs if bytes(font.getmask(sign)) == lacking)


def number_signs(numbers: range, frames_on: str) -> list[str]:
    """For each place of the frame's number, an expression for its sign, as `frames_on` is."""
    number = f"({frames_on}*{numbers.step}+({numbers.start}))"
    digits = max(4, *(len(str(abs(each))) for each in (numbers.start, numbers.stop - 1)))
    signs = [f"mod(floor(abs({number})/{10**power}),10)" for power in reversed(range(digits))]
    return [f"if(lt({number},0),10,11)", *signs] if numbers.start < 0 else signs


def burn_in_filter(
    title: str, signs: list[str], size: tuple[int, int], pixels: str, folder: Path
) -> str:
    """A graph with one input and one output. Its pictures are written in `folder`.

    Each of `signs` is a character that never changes, or an expression for one of `_SIGNS`.
    """
    width, height = size
    band = band_height(height)
    columns = _draw(" ".join(title.split()), size, signs, folder)
    # ffmpeg 5 blends full colour only at 8 bits, so the rest of the picture is kept out of it.
    blending = "gbrp" if pixels.startswith("rgb") else "yuv444"
    changing = ((x, sign) for x, sign in zip(columns, signs, strict=True) if len(sign) > 1)
    layers = [("labels", "0:0"), *(("signs", f"{x}:'-{band}*{sign}'") for x, sign in changing)]
    graph = f"crop={width}:{band}:0:{height - band}"
    for at, (name, place) in enumerate(layers):
        graph += f"[band{at}];movie={name}.png[text{at}];"
        graph += f"[band{at}][text{at}]overlay={place}:alpha=straight:format={blending}"
    graph += f",format={pixels}"
    if band == height:
        return graph
    above = f"[all]crop={width}:{height - band}:0:0,format={pixels}[above]"
    return f"split[all][band];{above};[band]{graph}[below];[above][below]vstack"


def _font_size(height: int) -> int:
    return max(round(height / 28), 9)


def font_of(size: int) -> "ImageFont.FreeTypeFont":
    from PIL import ImageFont

    return ImageFont.truetype(shipped("fonts", "DejaVuSans.ttf"), size)


def shortened(title: str, font: "ImageFont.FreeTypeFont", room: int) -> str:
    """In its middle, since a name ends with its version."""
    shorter = (f"{title[:kept]}…{title[-kept:]}" for kept in range(len(title) // 2, 0, -1))
    return next((each for each in (title, *shorter) if font.getlength(each) <= room), "")


def _draw(title: str, size: tuple[int, int], signs: list[str], folder: Path) -> list[int]:
    """Write the labels, and every sign a band's height apart. Returns where each place begins."""
    from PIL import Image, ImageDraw

    width, height = size
    places, band, margin = len(signs), band_height(height), height // 40
    widest = max(round((width - 2 * margin - 2 * _PADDING) / places / _DIGIT_WIDTH), 4)
    font = font_of(min(_font_size(height), widest))
    cell, bottom = round(font.getlength("0")), band - margin - 1
    start = width - margin - _PADDING - places * cell
    room = start - margin - 4 * _PADDING
    title = shortened(title, font, room)
    labels = Image.new("RGBA", (width, band))
    pen = ImageDraw.Draw(labels)
    pen.rectangle((start - _PADDING, 0, width - margin - 1, bottom), _BOX)
    if title:
        pen.rectangle((margin, 0, margin + font.getlength(title) + 2 * _PADDING, bottom), _BOX)
        pen.text((margin + _PADDING, _PADDING), title, "white", font)
    for place, sign in enumerate(signs):
        if len(sign) == 1:
            pen.text((start + (place + 0.5) * cell, _PADDING), sign, "white", font, "ma")
    labels.save(folder / "labels.png")
    strip = Image.new("RGBA", (cell, band * len(_SIGNS)), (255, 255, 255, 0))
    for row, sign in enumerate(_SIGNS):
        ImageDraw.Draw(strip).text((cell / 2, row * band + _PADDING), sign, "white", font, "ma")
    strip.save(folder / "signs.png")
    return [start + place * cell for place in range(places)]
