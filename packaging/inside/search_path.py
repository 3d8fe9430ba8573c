"""`prioq --path on|off`: the installer's way to put the command on this Windows user's PATH.

NSIS cuts text at 1,024 characters, and would cut a long PATH with it.
"""

import os
import sys

_EVERY_WINDOW, _SETTING_CHANGED, _SKIP_HUNG_ONES = 0xFFFF, 0x1A, 0x2


def main(on: bool) -> int:
    if sys.platform != "win32":
        raise SystemExit("Only the Windows installer uses this.")
    import ctypes
    import winreg

    ours = os.path.dirname(sys.executable)
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        folders = [each for each in path.split(";") if path and each.lower() != ours.lower()]
        winreg.SetValueEx(key, "Path", 0, kind, ";".join(folders + ([ours] if on else [])))
    ctypes.windll.user32.SendMessageTimeoutW(
        _EVERY_WINDOW, _SETTING_CHANGED, 0, "Environment", _SKIP_HUNG_ONES, 2000, None
    )
    return 0
