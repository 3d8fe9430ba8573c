import os
import shutil

import pytest

from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.sequences import group_names
from prioq_gui.recipes.planning.ignored_files import is_ignored
from prioq_gui.recipes.planning.sources import find_sources
from prioq_gui.recipes.programs.find import Tools
from tests.support.media import make_picture, make_video


@pytest.mark.parametrize(
    ("names", "sequences"),
    [
        ("a.0001.png a.0002.png", {"a.####.png": [1, 2]}),
        ("a#b.0001.png a#b.0002.png", {"a#b.####.png": [1, 2]}),
        ("shot-0002.png shot-0003.png", {"shot-####.png": [2, 3]}),
        ("a_-0001.png a_0000.png", {"a_####.png": [-1, 0]}),
        ("f-0001.png f0000.png f0001.png", {"f####.png": [-1, 0, 1]}),
        ("9.png 10.png 100.png", {"#.png": [9, 10, 100]}),
        ("a.999.png a.1000.png a.098.png", {"a.###.png": [98, 999, 1000]}),
        ("a.1.png a.0001.png a.0002.png", {"a.#.png": [1], "a.####.png": [1, 2]}),
        ("sh010_0001_v2.jp2 sh010_0002_v2.jp2", {"sh010_####_v2.jp2": [1, 2]}),
        ("poster_v1.png poster_v2.png 20300131235959.png", {}),
    ],
)
def test_names_group_into_sequences_that_give_the_names_back(names, sequences):
    groups = group_names("", names.split())
    assert {pattern.text: frames for pattern, frames in groups.items()} == sequences
    assert {pattern.name(f) for pattern in groups for f in groups[pattern]} <= set(names.split())


@pytest.mark.parametrize(
    "typed", ["f", "f/a.0002.exr", "f/a.#.exr", "f/a.####.exr", "f/a.%04d.exr", "f/a.$F4.exr", "."]
)
def test_a_sequence_is_found_however_it_is_named(tmp_path, typed):
    (tmp_path / "f").mkdir()
    for name in ("a.0001.exr", "a.0002.exr", "._a.0001.exr", "notes.txt", "logo.png"):
        (tmp_path / "f" / name).touch()
    found = find_sources([typed, typed], str(tmp_path), Library(None))
    assert found == [str(tmp_path / "f" / "a.####.exr")]
    assert find_sources(found, "", Library(None)) == found


def test_temporary_hidden_and_backup_files_are_ignored(tmp_path):
    for name in ("a.blend", "a.blend1", "a.blend12"):
        (tmp_path / name).touch()
    assert find_sources(["."], str(tmp_path), Library(None)) == [str(tmp_path / "a.blend")]
    assert all(map(is_ignored, ["a.blend@", "a.mov.part", "._a.mov", "/x/.a.blend"]))
    assert not any(map(is_ignored, ["a.blend", "part.mov", "/.x/a1.exr"]))


def test_a_half_copied_file_is_not_whole(tmp_path, scene):
    library, tools = Library(None), Tools({}, tmp_path)
    videos = [make_video(tmp_path / f"a.{kind}", 4, "160x120") for kind in ("mov", "mkv", "avi")]
    for whole in (scene, make_picture(tmp_path / "a.png"), *videos):
        half = shutil.copy(whole, tmp_path / f"half{whole.suffix}")
        os.truncate(half, whole.stat().st_size // 2)
        answers = [library.recipe_for(whole).is_whole(str(path), tools) for path in (whole, half)]
        assert answers == [True, False], whole.name


def test_what_cannot_be_a_job_is_named(refusal, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.docx").write_text("x")
    (tmp_path / "a.mov").touch()
    assert "There is no file" in refusal("gone.blend")
    assert "does not know what to do with a.docx" in refusal("a.docx")
    assert "a.mov is empty" in refusal("a.mov")
    assert "no scene, video or image sequence in" in refusal("empty")
