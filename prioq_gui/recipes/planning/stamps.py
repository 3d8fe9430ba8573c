"""Telling one save of a file from the next."""

import os


def stamp_of(path: str) -> str:
    found = os.stat(path)
    return f"{found.st_size}-{found.st_mtime_ns}"
