"""What the window says about the Blender add-on, in the Help menu and on the first-run card."""

from prioq_gui.models.formatting import tr

PROGRAM = "blender"  # whose row on the card offers it


def offer() -> str:
    return tr("Add “Send to PrioQ” to Blender")


def installed(version: str) -> str:
    done = tr("Blender {} has “Send to PrioQ” in its Render menu from its next start.")
    return done.format(version)
