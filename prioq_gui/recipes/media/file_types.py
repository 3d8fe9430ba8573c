"""The file name endings of pictures and movies."""

import os

IMAGES = (
    *(".exr", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".tga"),
    *(".dpx", ".cin", ".hdr", ".bmp", ".webp", ".sgi", ".rgb"),
)
VIDEOS = (
    *(".mov", ".mp4", ".m4v", ".mkv", ".webm", ".avi", ".mxf", ".mpg", ".mpeg", ".mts"),
    *(".m2ts", ".ts", ".wmv", ".flv", ".ogv", ".dv", ".3gp", ".y4m", ".gif"),
)


def extension_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()
