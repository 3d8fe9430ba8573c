"""The 0 to 10 priority scale."""

import math
import numbers

LOWEST = 0
HIGHEST = 10


def conform_priority(value: object) -> int:
    """Cut a number toward zero and clamp it to 0-10. Text, None and NaN are refused."""
    # Decimal is a Number without being Real, so rule out complex numbers instead.
    imaginary = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    if imaginary or not isinstance(value, numbers.Number):
        raise TypeError(f"Priority must be a number from 0 to 10, not {value!r}.")
    number: float = value  # type: ignore[assignment]
    if number != number:
        raise ValueError("Priority must be a number from 0 to 10, not NaN.")
    return math.floor(min(max(number, LOWEST), HIGHEST))
