"""Errors that are told to the user in a line or two, with no traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in the user's input. The message names the cause and the remedy."""


class TrainingError(RuntimeError):
    """One run cannot go on, for instance because its loss is NaN. Other runs are unaffected."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Returns ' Did you mean X?' for the choice nearest to a misspelt word, or ''."""
    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
