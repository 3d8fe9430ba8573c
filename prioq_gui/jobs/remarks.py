"""Which warnings are routine: they tell what was done as asked, and call for no action.

They are known by their wording, since stored jobs hold nothing else of them.
"""

import re

_ROUTINE = re.compile(
    "|".join(
        (
            r".*(?: is there already|Another job or stop writes .*), so this goes to .*",
            r"An earlier render is in .*, so this goes to .*",
            r".* in .* will be (?:replaced|kept)\.",
            r"Another job writes .* too\. The two will take turns\.",
            r"The simulation of .* is not baked, so every chunk .*",
            r".* gets only the first frame, as \{file\}\.",
            r"Frames are not reused, since .*",
            r".*, so the processor made it\.",
        )
    ),
    re.DOTALL,
)
_LONGEST = 2000


def is_routine(warning: str) -> bool:
    return len(warning) <= _LONGEST and _ROUTINE.fullmatch(warning) is not None
