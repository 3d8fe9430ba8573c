"""What the window says of presets."""

from prioq_gui.api.routes import Catalog, Option, RouteStop
from prioq_gui.models.formatting import joined, route_title


def encode_options(catalog: Catalog) -> list[Option]:
    return next((each.options for each in catalog.recipes if each.name == "encode"), [])


def preset_choices(catalog: Catalog) -> dict[str, tuple[str, str]]:
    return {each.name: (route_title(each.name), each.description) for each in catalog.presets}


def formats_line(stops: list[RouteStop], catalog: Catalog) -> str:
    """Such as "Master: ProRes 422 HQ · Web: H.264"."""
    return joined(
        *(
            f"{stop.name}: {option.choices.get(str(stop.settings.get('format', option.default)))}"
            for stop in stops
            for option in encode_options(catalog)
            if stop.preset and option.key == "format"
        )
    )
