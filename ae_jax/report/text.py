"""How numbers and settings are written, alike in the terminal, the plots and the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_LONGEST_VALUE = 32


def number(value: float, digits: int = 4) -> str:
    return np.format_float_positional(value + 0.0, precision=digits, fractional=False, trim="-")


def count(value: float, digits: int = 3) -> str:
    """Writes 2_050_000 as 2.05M."""
    value = float(number(value, digits))  # First, so that 999_999 is 1M and not 1000k.
    for unit, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= unit:
            return number(value / unit, digits) + suffix
    return number(value, digits)


def percent(share: float) -> str:
    return number(100 * share, digits=3) + "%"


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def series(items: Sequence[str]) -> str:
    """Writes 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def printable(value: str) -> str:
    """Blanks control characters, which a terminal would obey and a font cannot draw."""
    return "".join(character if character.isprintable() else " " for character in value)


def setting(value: Any) -> str:
    """Writes a value as a sweep file does. Of a long one, usually a path, both ends stay."""
    written = str(value).lower() if isinstance(value, bool) else printable(str(value))
    if len(written) > _LONGEST_VALUE:
        return written[:8] + "..." + written[11 - _LONGEST_VALUE :]
    return written


def settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={setting(value)}" for name, value in values.items())
