"""The OpenColorIO view through which a renderer wants its frames shown."""

from msgspec import Struct


class Look(Struct, kw_only=True):
    """How a scene's linear light is shown on a screen."""

    config: str
    space: str  # of the rendered light
    display: str
    view: str
    look: str
    exposure: float
    gamma: float
    is_approximate: bool  # it also uses curves or white balance, which OpenColorIO cannot know
