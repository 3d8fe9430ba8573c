"""The recipe that renders Blender scenes, and the add-on's installer."""
