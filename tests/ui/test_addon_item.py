"""Help > Install the Blender add-on."""


def test_the_menu_item_installs_it_in_the_background(artist, tmp_path, monkeypatch):
    for name in ("RESOURCES", "CONFIG", "SCRIPTS"):
        monkeypatch.setenv(f"BLENDER_USER_{name}", str(tmp_path))
    artist.window.menus.addon.trigger()
    assert "Installing" in artist.toast
    artist.until(lambda: "Render menu" in artist.toast)
    assert (tmp_path / "addons" / "send_to_prioq.py").exists()
