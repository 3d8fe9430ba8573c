import pytest

from prioq_gui.common.paths import foreign_path, translate

PAIRS = [("P:\\show", "/mnt/show"), ("\\\\nas\\work", "/srv"), ("/Volumes/show", "Q:")]


@pytest.mark.parametrize(
    ("typed", "cwd", "translated"),
    [
        ("p:/SHOW/Shot 1/a.blend", "", "/mnt/show/Shot 1/a.blend"),
        ("..\\b.blend", "P:\\show\\shot", "/mnt/show/b.blend"),
        ("//nas/work/a", "", "/srv/a"),
        ("/Volumes/show/a/b", "", "Q:\\a\\b"),
        ("P:\\show\\..\\secret", "", None),
        ("P:\\showreel\\a", "", None),
        ("/volumes/show/a", "", None),
    ],
)
def test_a_path_takes_the_other_systems_name(typed, cwd, translated):
    assert translate(foreign_path(typed, cwd), PAIRS) == translated
