"""The settings of a Render stop."""

from prioq_gui.api.routes import Option
from prioq_gui.recipes.blender import cards

_AS_SAVED = "Leave it empty for the scene's own."

OPTIONS = (
    Option(key="scene", label="Scene", type="text", default="", help=_AS_SAVED, for_guests=True),
    Option(
        key="camera",
        label="Camera",
        type="text",
        default="",
        help='Several with commas between them, or "all", make a job for each.',
        for_guests=True,
    ),
    Option(
        key="view_layer",
        label="View layers",
        type="text",
        default="",
        help=_AS_SAVED,
        for_guests=True,
    ),
    Option(
        key="percent",
        label="Resolution %",
        type="integer",
        default=0,
        minimum=0,
        maximum=1000,
        help="0 keeps the scene's own.",
    ),
    Option(
        key="samples",
        label="Samples",
        type="integer",
        default=0,
        minimum=0,
        maximum=1_000_000,
        help="0 keeps the scene's own.",
    ),
    Option(
        key="device",
        label="Device",
        type="choice",
        default="scene",
        choices={"scene": "As in the scene", "cpu": "CPU", "gpu": "GPU"},
    ),
    Option(
        key="card",
        label="Graphics card",
        type="text",
        default="",
        choices={cards.EACH: "One Blender on each card"},
        help='Cycles renders on this card alone. "each" runs one Blender on each card.',
        for_guests=True,
    ),
    Option(
        key="quick_look",
        label="First, last and middle frames first",
        type="switch",
        default=False,
        help="A mistake anywhere in the shot then shows early.",
    ),
    Option(
        key="coarse_first",
        label="Fill in coarse to fine",
        type="switch",
        default=False,
        help="Every eighth frame comes first, then every fourth, and so on.",
    ),
    Option(
        key="reuse",
        label="Reuse frames",
        type="choice",
        default="auto",
        choices={"auto": "Where it saves time", "yes": "Check every frame", "no": "Never"},
        help="A frame that is shown to come out the same as another is copied, not rendered.",
    ),
    Option(
        key="scripts",
        label="Run the scene's scripts",
        type="switch",
        default=False,
        help="They can do anything on this computer, so allow them only in files you trust.",
    ),
    Option(
        key="blender",
        label="Blender to use",
        type="text",
        default="",
        help="The path of another version. Leave it empty for the usual one.",
    ),
)
