"""An action space that is no list: templates such as `put OBJ in OBJ`, filled with any words."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Any

SLOT = "OBJ"
MAX_TEMPLATES, MAX_WORDS = 1000, 8000  # so that an action's number has at most 63 bits


@dataclasses.dataclass(frozen=True)
class Templates:
    """Numbers each command by its template and two phrases, and each phrase by two words.

    A phrase is a noun, with or without an adjective. Word 0 and phrase 0 stand for nothing, so a
    command has one number only if the phrases that its template lacks are 0.
    """

    templates: tuple[str, ...]
    words: tuple[str, ...]  # the first is ""
    nouns: frozenset[int]  # The other words are only adjectives.
    word_length: int  # The parser reads so many letters of a word.

    def __len__(self) -> int:
        return len(self.templates) * len(self.words) ** 4

    def __getitem__(self, number: int) -> str:
        template, *phrases = self.parts(int(number))
        filled = self._formats[template].format(*map(self.text_of, phrases))
        return " ".join(filled.split())

    def __contains__(self, command: str) -> bool:
        return self._read(command) is not None

    def index(self, command: str) -> int:
        if (number := self._read(command)) is None:
            raise ValueError(f"{command!r} fills no template with the story's words.")
        return number

    @functools.cached_property
    def slots(self) -> tuple[int, ...]:
        return tuple(template.count(SLOT) for template in self.templates)

    @functools.cached_property
    def word_numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @functools.cached_property
    def _formats(self) -> list[str]:
        escaped = (re.sub(r"[{}]", r"\g<0>\g<0>", template) for template in self.templates)
        return [template.replace(SLOT, "{}") for template in escaped]

    def phrase(self, adjective: int, noun: int) -> int:
        return adjective * len(self.words) + noun

    def noun_of(self, phrase: int) -> int:
        return phrase % len(self.words)

    def text_of(self, phrase: int) -> str:
        adjective, noun = divmod(phrase, len(self.words))
        return f"{self.words[adjective]} {self.words[noun]}".strip()

    def number(self, template: Any, first: Any = 0, second: Any = 0) -> Any:
        """Takes numbers, or arrays of them."""
        phrases = len(self.words) ** 2
        return (template * phrases + first) * phrases + second

    def parts(self, number: int) -> tuple[int, int, int]:
        """Returns the template and both phrases."""
        phrases = len(self.words) ** 2
        rest, second = divmod(number, phrases)
        return *divmod(rest, phrases), second

    def _read(self, command: str) -> int | None:
        def cut(text: str) -> str:
            return " ".join(word[: self.word_length] for word in text.split())

        for number, template in enumerate(self.templates):
            pattern = re.escape(cut(template)).replace(SLOT, r"(\S+ \S+|\S+)")
            if match := re.fullmatch(pattern, cut(command)):
                phrases = [self._phrase_of(text.split()) for text in match.groups()]
                if all(phrases):
                    return self.number(number, *phrases)
        return None

    def _phrase_of(self, words: Sequence[str]) -> int:
        numbers = [self.word_numbers.get(word, 0) for word in words]
        return self.phrase(*[0, *numbers][-2:]) if all(numbers) else 0
