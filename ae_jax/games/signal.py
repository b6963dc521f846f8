"""Reads a reply as a player would: was the command turned down, and is the game over?"""

import enum
import functools
import re
from collections.abc import Sequence


class Verdict(enum.Enum):
    QUESTION = enum.auto()  # The parser wants more words, and would read the next command as them.
    REJECTED = enum.auto()  # A stock rejection and nothing else: the world is as it was.
    REFUSED = enum.auto()  # A rejection or a user's phrase, but other things may have happened.
    DOUBTFUL = enum.auto()  # Sounds like a refusal; it is one if nothing is seen to change.
    ACCEPTED = enum.auto()
    ENDING = enum.auto()  # Death or victory.


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Patterns see lower case, without the brackets that some parsers put around their own words.
_QUESTION = _any_of(
    r"(what|whom?|where|which way|how) (do|would) (you|i) (want|like) [^.!?]*\?",
    r"(which|who) [^.!?]*do you mean[^!?]*\?",
)
_REJECTION = _any_of(
    # Infocom
    r"you can't see any [^.!]*here[.!]",
    r"i don't know the word \S+",
    r"you used the word \S+ in a way that i don't understand\.",
    r"that sentence isn't one i recognize\.",
    r"there (was no verb|seems to be a noun missing|were too many nouns) in that sentence[.!]",
    r"you can't use multiple (in)?direct objects with \S+",
    r"you don't have (that|the [^.!]*)[.!]",
    r"it's too dark to see[.!]",
    r"you can't go that way\.",
    # Inform
    r"you can't see any such thing\.",
    r"that's not a verb i recogni[sz]e\.",
    r"i didn't understand that (sentence|number)\.",
    r"i only understood you as far as wanting to [^.]*\.",
    r"that's not something you need to refer to in the course of this game\.",
)
_REFUSAL = _any_of(
    r"n't\b|\b(cannot|not|no|nothing|neither|already|must|impossible|closed|locked)\b|\?$",
    r"valiant attempt|interesting idea|what a concept",
)
_ENDING = _any_of(
    r"\*\*\* +(you have (died|won)|the end|game over)",
    r"restart,? (or )?restore",
)
_ASIDE = re.compile(r"\A(\([^\n]*\)\n)+")  # "(with the sword)": what the parser assumed.
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


class Judge:
    """Gives the verdict on a reply. `phrases` are further refusals, in lower case."""

    def __init__(self, phrases: Sequence[str] = ()) -> None:
        self._phrases = phrases
        self.verdict = functools.lru_cache(maxsize=8192)(self._verdict)

    def _verdict(self, reply: str) -> Verdict:
        text = reply.lower()
        if _ENDING.search(text):
            return Verdict.ENDING
        text = _ASIDE.sub("", text)
        # Later lines tell what else happened meanwhile, or describe a room.
        first, _, rest = text.partition("\n")
        first = first.strip("[]")
        if _QUESTION.fullmatch(first) and not rest:
            return Verdict.QUESTION
        if rejection := _REJECTION.match(first):
            alone = rejection.end() == len(first) and not rest
            return Verdict.REJECTED if alone else Verdict.REFUSED
        if any(phrase in first for phrase in self._phrases):
            return Verdict.REFUSED
        if _REFUSAL.search(_SENTENCE_END.split(first)[0]):
            return Verdict.DOUBTFUL
        return Verdict.ACCEPTED
