"""The forms of command that a story's parser takes, read from its grammar table.

The table opens static memory, with an address for each verb. The formats are Infocom's two, and
Inform's two (The Inform Technical Manual, section 8.6).
"""

import collections
from collections.abc import Callable, Iterator

from ae_jax.core.templates import SLOT
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.story import Story

type Line = list[str]  # the words and slots after a verb
type Reader = Callable[[Story, Dictionary, int], tuple[Line, int]]  # gives the next line's address

_END_OF_LINE, _PREPOSITION, _ALTERNATIVE = 15, 2, 0x10  # in Inform's second format
_FIRST_PREPOSITION = 180  # in its first
_UNKNOWN = "?"  # a preposition that the dictionary lacks, so that none can type it


def _infocom(story: Story, dictionary: Dictionary, at: int) -> tuple[Line, int]:
    slots, *prepositions = story.data[at : at + 3]
    return _slots_after(dictionary, prepositions, slots), at + 8


def _infocom_compact(story: Story, dictionary: Dictionary, at: int) -> tuple[Line, int]:
    slots = story.data[at] >> 6
    short = (story.data[at + offset] & 0x3F for offset in (0, 4))
    line = _slots_after(dictionary, [number and number | 0xC0 for number in short], slots)
    return line, at + (2, 4, 7)[slots]


def _slots_after(dictionary: Dictionary, prepositions: list[int], slots: int) -> Line:
    words = [dictionary.prepositions.get(n, _UNKNOWN) if n else "" for n in prepositions]
    return [word for n in range(slots) for word in (words[n], SLOT) if word]


def _inform_1(story: Story, dictionary: Dictionary, at: int) -> tuple[Line, int]:
    slots, *tokens = story.data[at : at + 7]
    line: Line = []
    for token in tokens:
        if token >= _FIRST_PREPOSITION:
            line.append(dictionary.prepositions[token])
        elif line.count(SLOT) < slots:
            line.append(SLOT)
    return line, at + 8


def _inform_2(story: Story, dictionary: Dictionary, at: int) -> tuple[Line, int]:
    line, at = [], at + 2
    while (kind := story.data[at]) != _END_OF_LINE:
        if kind & 0x0F != _PREPOSITION:
            line.append(SLOT)
        elif not kind & _ALTERNATIVE:
            line.append(dictionary.word_at[story.word(at + 1)])
        at += 3
    return line, at + 1


def _verbs(story: Story, dictionary: Dictionary, read: Reader, count: int) -> Iterator[list[Line]]:
    """Raises LookupError unless each verb's lines, read in this format, end at the next verb's."""
    starts = [story.word(story.word(0x0E) + 2 * verb) for verb in range(count)]
    for verb, start in enumerate(starts):
        lines, at = [], start + 1
        for _ in range(story.data[start]):
            line, at = read(story, dictionary, at)
            lines.append(line)
        if starts[verb + 1 : verb + 2] not in ([], [at], [at + 1]):  # some have a spare byte
            raise LookupError
        yield lines


def read_grammar(story: Story, dictionary: Dictionary) -> list[str]:
    """Returns lines such as `get/take OBJ from OBJ`, or none if the parser is the author's own."""
    synonyms = collections.defaultdict(list)
    for text, word in dictionary.words.items():
        if word.verb is not None:
            synonyms[255 - word.verb].append(text)
    for read in (_infocom, _infocom_compact) if dictionary.infocom else (_inform_1, _inform_2):
        try:
            verbs = list(_verbs(story, dictionary, read, max(synonyms, default=-1) + 1))
        except LookupError:
            continue
        return [
            " ".join(["/".join(synonyms[verb]), *line])
            for verb, lines in enumerate(verbs)
            for line in lines
            if synonyms[verb] and _UNKNOWN not in line
        ]
    return []
