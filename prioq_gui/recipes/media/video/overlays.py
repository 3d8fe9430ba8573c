"""What is drawn over a movie and stays still: a watermark, a line of text and a slate."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.video.burn_in import font_of, shortened

if TYPE_CHECKING:  # the queue process imports this file, and never draws
    from PIL import Image

# Each place's share of the free room that lies to its left and above it.
PLACES = {
    "top_left": (0.0, 0.0),
    "top_right": (1.0, 0.0),
    "centre": (0.5, 0.5),
    "bottom_left": (0.0, 1.0),
    "bottom_right": (1.0, 1.0),
}
_SLATE_GREY, _LABEL_GREY = (24, 24, 26, 255), (150, 150, 155)
_BLENDING = {
    "yuv420p": ("yuv420", "yuva420p"),
    "yuva420p": ("yuv420", "yuva420p"),
    "yuv420p10le": ("yuv420p10", "yuva420p10le"),
    "yuv422p": ("yuv422", "yuva422p"),
    "yuv444p": ("yuv444", "yuva444p"),
    "yuva444p": ("yuv444", "yuva444p"),
}
_DEEP_BLENDING = ("yuv422p10", "yuva422p10le")  # the fullest colour that ffmpeg 5 blends at 10 bits


@dataclass(frozen=True, kw_only=True)
class Marks:
    watermark: str = ""  # a picture's path
    place: str = "top_right"
    size: float = 0.2  # its longer side, as a share of the frame's in that direction
    opacity: float = 0.5
    text: str = ""

    def draw(self, frame: Geometry) -> "Image.Image":
        from PIL import Image, ImageDraw

        layer = Image.new("RGBA", frame.square.size)
        margin = min(layer.size) // 30
        room = layer.width - 4 * margin
        if self.watermark:
            mark = self._watermark(layer.width, layer.height)
            room = max(room - mark.width, room // 2) if self.place.startswith("top") else room
            free = (whole - own for whole, own in zip(layer.size, mark.size, strict=True))
            x, y = (
                round(min(margin, spare // 2) * (1 - 2 * share) + spare * share)
                for spare, share in zip(free, PLACES[self.place], strict=True)
            )
            layer.paste(mark, (x, y))
        if text := " ".join(self.text.split()):
            size = max(min(layer.size) // 22, 9)
            font = font_of(
                max(min(size, int(size * room / font_of(size).getlength(text))), size // 2)
            )
            line, pad = Image.new("RGBA", layer.size), max(size // 4, 2)
            pen, text = ImageDraw.Draw(line), shortened(text, font, room)
            is_taken = self.watermark and self.place == "top_left"
            place = (layer.width - margin - pad if is_taken else margin + pad, margin + pad)
            anchor = "ra" if is_taken else "la"
            left, top, right, bottom = pen.textbbox(place, text, font, anchor)
            pen.rectangle((left - pad, top - pad, right + pad, bottom + pad), (0, 0, 0, 153))
            pen.text(place, text, "white", font, anchor)
            layer.alpha_composite(line)
        return layer.resize(frame.size)

    def _watermark(self, width: int, height: int) -> "Image.Image":
        import numpy as np
        from PIL import Image

        from prioq_gui.recipes.media.pictures.read import read_picture

        picture = read_picture(self.watermark)
        fitted = picture.geometry.square.within(width * self.size, height * self.size, enlarge=True)
        pixels = np.array(picture.resized(fitted).for_screen(True))
        pixels[:, :, 3] = pixels[:, :, 3] * self.opacity
        return Image.fromarray(pixels)


@dataclass(frozen=True, kw_only=True)
class Slate:
    title: str
    rows: list[tuple[str, str]]  # each a label and its value
    frames: int

    def draw(self, frame: Geometry) -> "Image.Image":
        from PIL import Image, ImageDraw

        card = Image.new("RGBA", frame.square.size, _SLATE_GREY)
        (width, height), pen = card.size, ImageDraw.Draw(card)
        margin, lines = width // 12, len(self.rows) + 3
        size = max(int(min(width / 22, height / 20, 0.8 * height / lines / 1.55)), 4)
        font, step, room = font_of(size), 1.55 * size, width - 2 * margin
        fitting = int(size * room / max(font.getlength(self.title), 1))
        large = font_of(max(min(2 * size, fitting), size))
        top = (height - lines * step) / 2
        pen.text(
            (margin, top + 1.6 * step), shortened(self.title, large, room), "white", large, "ls"
        )
        pen.line(
            (margin, top + 2.2 * step, width - margin, top + 2.2 * step),
            _LABEL_GREY,
            max(size // 12, 1),
        )
        labels = [shortened(label, font, room // 3) for label, _ in self.rows]
        indent = round(max(map(font.getlength, labels), default=0)) + size
        for row, (label, (_, value)) in enumerate(zip(labels, self.rows, strict=True), 3):
            value = shortened(" ".join(value.split()), font, room - indent)
            pen.text((margin, top + row * step), label, _LABEL_GREY, font)
            pen.text((margin + indent, top + row * step), value, "white", font)
        return card.resize(frame.size)


def overlay_filter(
    picture: "Image.Image", name: str, pixels: str, folder: Path, until: float | None = None
) -> str:
    """A graph with one input and one output, which shows the picture up to that time."""
    picture.save(folder / f"{name}.png", compress_level=1)
    if pixels.startswith("rgb"):
        blending, converting = "gbrp", "format=gbrap"
    else:
        blending, own = _BLENDING.get(pixels, _DEEP_BLENDING)
        converting = f"scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd,format={own}"
    when = "" if until is None else f":enable='lt(t,{until:.6f})'"
    # Left to itself, ffmpeg 9 takes the picture's alpha for premultiplied if the movie's once was.
    return (
        f"null[under_{name}];movie={name}.png,{converting}[{name}];"
        f"[under_{name}][{name}]overlay=0:0:alpha=straight:format={blending}{when},format={pixels}"
    )
