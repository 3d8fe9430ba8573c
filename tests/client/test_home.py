import sys
from pathlib import Path

import platformdirs
import pytest

from prioq_gui.home import Home


@pytest.mark.parametrize("base", [None, "", "{}/my files", "{}/slash/"])
def test_the_standard_folders_are_those_of_platformdirs(monkeypatch, tmp_path, base):
    monkeypatch.delenv("PRIOQ_HOME", raising=False)
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
        if base is not None:
            monkeypatch.setenv(name, base.format(tmp_path / name))
    theirs = platformdirs.PlatformDirs("PrioQ", appauthor=False)
    monkeypatch.setitem(sys.modules, "platformdirs", None)  # `prioq add` must do without it
    home = Home.find()
    assert [*home] == [theirs.user_data_path, theirs.user_config_path, theirs.user_log_path]
    assert home.chosen == ""


@pytest.mark.parametrize("typed", ["queue", "./queue/", "~/queue"])
def test_a_chosen_folder_is_made_absolute(monkeypatch, tmp_path, typed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PRIOQ_HOME", typed)
    home, folder = Home.find(), tmp_path / "queue"
    assert home == Home(folder, folder, folder / "logs")
    assert (home.chosen, Path(home.endpoint_file)) == (str(folder), folder / "endpoint.json")
