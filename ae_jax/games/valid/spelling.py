"""Whole words, where a story stores only their first six or nine letters."""

import functools
import importlib.resources
import json
import re
from typing import Any

from ae_jax.core.templates import Templates
from ae_jax.games.dictionary import Dictionary

_PREPOSITIONS = "through against between beneath underneath"
_WORD = re.compile(r"[a-z0-9]+(?:['-][a-z0-9]+)*")
_LONGEST = 16  # so that a command fits the story's buffer


@functools.cache
def verbs_by_use() -> list[str]:
    """Jericho's counts of human play, the commonest first."""
    file = importlib.resources.files("jericho") / "clubfloyd_verb_counts.json"
    counts = json.loads(file.read_bytes())
    return sorted(counts, key=lambda verb: -counts[verb])


class Spelling:
    def __init__(self, space: Templates, dictionary: Dictionary) -> None:
        self._space, self._stem = space, functools.cache(dictionary.stem)
        self.read = functools.lru_cache(maxsize=4096)(self._read)
        self._whole: dict[str, str] = {}
        self._read(" ".join([_PREPOSITIONS, *verbs_by_use()]))
        self._forms = [self._spelt(text).replace("%", "%%") for text in space.templates]
        self._forms = [form.replace("OBJ", "%s") for form in self._forms]
        self._whole = {}  # Things are spelt as the story spells them.

    def state(self) -> Any:
        return self._whole

    def load(self, state: Any) -> None:
        self._whole = state

    def _read(self, text: str) -> None:
        for word in _WORD.findall(text.lower()):
            if len(word) <= _LONGEST:
                self._whole.setdefault(self._stem(word), word)

    def _spelt(self, text: str) -> str:
        return " ".join([self._whole.get(word, word) for word in text.split()])

    def name(self, phrase: int) -> str:
        return self._spelt(self._space.text_of(phrase))

    def command(self, template: int, *names: str) -> str:
        return self._forms[template] % names
