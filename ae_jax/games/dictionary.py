"""The words that a story's parser knows, read from its file (Z-Machine Standard, section 13)."""

import string
from typing import NamedTuple

from ae_jax.errors import UserError
from ae_jax.games.story import Story

_ALPHABETS = string.ascii_lowercase + string.ascii_uppercase + " \n0123456789.,!?_#'\"/\\-:()"
_PLAIN_PREPOSITIONS = "with", "in", "on", "under", "up", "down"  # of those that have synonyms
_LONGEST_ABBREVIATION = 32  # in words of memory


class Word(NamedTuple):
    verb: int | None  # The number that a verb shares with its synonyms.
    noun: bool
    adjective: bool  # Inform files its adjectives as nouns.
    meta: bool  # Inform marks the verbs that act outside the game's world.


class Dictionary:
    """`words` maps each word, as far as the parser reads it, to its parts of speech."""

    def __init__(self, story: Story, infocom: bool | None = None) -> None:
        data = story.data
        self._story, self.word_length = story, story.word_length
        table = story.word(0x34) if story.version >= 5 else 0
        self._alphabets = data[table : table + 78].decode("latin-1") if table else _ALPHABETS
        start = story.word(0x08)
        start += 1 + data[start]  # Past the word separators.
        size, count = story.word(start) >> 8, story.word(start + 1)
        text_size = self.word_length * 2 // 3
        end = start + 3 + size * count
        if size < text_size or end > len(data) or len(self._alphabets) != len(_ALPHABETS):
            raise UserError(f"The story {story.path} has a damaged dictionary. Get a whole copy.")
        if infocom is None:
            # Only Infocom's format marks adjectives, which are many in any story.
            flags = data[start + 3 + text_size : end : size] if size > text_size else b""
            infocom = sum(bool(byte & 0x20) for byte in flags) > count / 50
        self.infocom = infocom
        parts = _infocom_word if self.infocom else _inform_word
        self.words: dict[str, Word] = {}
        self.word_at: dict[int, str] = {}  # by address
        self.prepositions: dict[int, str] = {}  # by the number that the grammar knows them by
        for entry in range(start + 3, end, size):
            text = self.text_at(entry, text_size // 2)
            flags = data[entry + text_size : entry + size].ljust(3, b"\0")
            self.words[text], self.word_at[entry] = parts(flags), text
            if flags[0] & 0x08:
                comes_first = infocom and not flags[0] & 3
                number = flags[1 if comes_first else 2]
                if text in _PLAIN_PREPOSITIONS or number not in self.prepositions:
                    self.prepositions[number] = text

    def stem(self, word: str) -> str:
        """The part of a word that the parser reads. Digits and signs take more room than a-z."""
        room = self.word_length
        for position, letter in enumerate(word):
            room -= 1 if letter in self._alphabets[:26] else 2 if letter in self._alphabets else 4
            if room < 0:
                return word[:position]
        return word

    def text_at(self, address: int, most_words: int, abbreviated: bool = False) -> str:
        """Decodes the story's text (Z-Machine Standard, section 3)."""
        packed = [self._story.word(address + 2 * n) for n in range(most_words)]
        if abbreviated:  # Only its last word tells its length.
            del packed[next((n for n, word in enumerate(packed, 1) if word >> 15), 0) :]
        codes = iter([word >> shift & 31 for word in packed for shift in (10, 5, 0)])
        text, alphabet = "", 0
        for code in codes:
            if code in (4, 5):
                alphabet = code - 3
                continue
            if alphabet == 2 and code == 6:
                high, low = next(codes, None), next(codes, None)
                if high is not None and low is not None:
                    text += chr(high << 5 | low)
            elif 1 <= code <= 3 and not abbreviated:
                entry = self._story.word(0x18) + 2 * (32 * (code - 1) + next(codes, 0))
                text += self.text_at(2 * self._story.word(entry), _LONGEST_ABBREVIATION, True)
            else:
                text += self._alphabets[26 * alphabet + code - 6] if code >= 6 else " "
            alphabet = 0
        return text


def _infocom_word(data: bytes) -> Word:
    flags = data[0]
    number = data[1] if flags & 3 == 1 else data[2]  # The low bits say which meaning comes first.
    return Word(number if flags & 0x40 else None, bool(flags & 0x80), bool(flags & 0x20), False)


def _inform_word(data: bytes) -> Word:
    flags = data[0]
    return Word(data[1] if flags & 1 else None, bool(flags & 0x80), False, bool(flags & 2))
