"""Network addresses, as people type them."""

import re

from prioq_gui.common.errors import BadInputError

_ADDRESS = (
    r"(?P<bare>(?:[0-9a-f]*:){2,7}[0-9a-f.]*)"
    r"|(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>(?:[a-z0-9_-]{1,63}\.?){0,8}+))(?::(?P<port>\d{1,5}))?"
)


def parse_address(text: str) -> tuple[str, int | None]:
    """The host and port in `HOST`, `HOST:PORT` or `:PORT`."""
    found = re.fullmatch(_ADDRESS, text.strip().lower())
    if found is None or int(found["port"] or 0) > 65535:
        raise BadInputError(
            f'"{text[:60]}" is not an address. Write a name or a number, such as studio-pc or '
            "192.168.1.20, with :PORT after it if need be."
        )
    host = found["bare"] or found["six"] or found["name"]
    return host, None if found["port"] is None else int(found["port"])


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
