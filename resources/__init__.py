"""Icons, themes, built-in routes and the scripts that run inside Blender."""
