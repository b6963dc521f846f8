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


REJECTIONS = Verdict.REJECTED, Verdict.REFUSED, Verdict.QUESTION  # by the parser


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Patterns see lower case, without the brackets that some parsers put around their own words.
_QUESTION = _any_of(
    r"(what|whom?|where|which way|how) (do|would) (you|i) (want|like) [^.!?]*\?",
    r"(which|who) [^.!?]*do you mean[^!?]*\?",
)
_ONLY_A_PROMPT = re.compile(r"([^.!\n]*\?|\[[^.!\n]*\])?")  # "What next?", "[The Court Yard]"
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
    r"you should supply a direction!",
    r"you can't go that way\.",
    # Inform
    r"you can't see any such thing\.",
    r"you seem to want to talk to someone, but i can't see whom\.",
    r"that's not a verb i recogni[sz]e\.",
    r"i didn't understand that (sentence|number)\.",
    r"i only understood you as far as wanting to [^.]*\.",
    r"that's not something you need to refer to in the course of this game\.",
)
# Games refuse in endless ways, but they deny, advise or comment, where an effect is narrated.
_REFUSAL = _any_of(
    # Denials and obstacles
    r"n't\b|\b(cannot|not|no|none|nothing|neither|never|already|only|too|hardly|little|unable|unwilling)\b",
    r"\b(lack|impossible|useless|fruitless(ly)?|inedible|difficult|unlikely|securely|waste)\b",
    r"\b(is|are|it's) (closed|locked|empty|fixed in place)\b",
    # Advice and hypotheses
    r"\b(must|should|would|might|may|have to|need to|sooner|rather)\b|'d\b",
    r"^(if|perhaps|try|use|specify|sorry|please|refer|look around|talking to yourself)\b",
    # Remarks
    r"^(what|how|why|that's|that was|i|i'm|i've)\b|\?$",
    r"^(it's|you're|you have it|you find it|it (smells|sounds|tastes))\b",
    r"\b(ridiculous|silly|insane|weird|interesting idea|valiant attempt|nice try)\b",
    r"^(quite|shaken|you have lost your mind|you hit your head|there you go again|good question)\b",
    r"^(beats me|humbug|bizarre)\b",
)
_EXCLAMATION = re.compile(r"(?=[a-z])(\S+ ){0,3}\S+!")  # As a whole line; "Bing!" may open a tale.
# A blow that misses was still worth striking.
_FIGHT = re.compile(r"\b(misses|parr(y|ies)|dodges|stroke|slash|thrust|blow lands|fight back)\b")
_ENDING = re.compile(r"\*\*\* +(you have (died|won)|the end|game over)")
# "(with the sword)" or "[to the guard]": what the parser assumed, or did first.
_ASIDES = re.compile(r"([(\[][^.!?\n]*[)\]]\n)*")
_DEED = re.compile(r"taken|taking|first")
# A "no" deep in a long sentence is usually part of a story.
_OPENING = re.compile(r".*?([.!?](?= [^.]|$)|(?<=.{25}),|$)")


class Judge:
    """Gives the verdict on a reply.

    `phrases` are a user's refusals. The story's own `rejections` and `questions` are patterns.
    """

    def __init__(
        self,
        phrases: Sequence[str] = (),
        rejections: Sequence[str] = (),
        questions: Sequence[str] = (),
    ) -> None:
        self._phrases = phrases
        self._rejections = list(map(re.compile, rejections))
        self._questions = list(map(re.compile, questions))
        self.verdict = functools.lru_cache(maxsize=8192)(self._verdict)

    def _verdict(self, reply: str) -> Verdict:
        text = reply.lower()
        if _ENDING.search(text):
            return Verdict.ENDING
        asides = _start(_ASIDES, text)
        # Later lines tell what else happened meanwhile, or describe a room.
        first, _, rest = text.removeprefix(asides).partition("\n")
        line, first = first, first.strip("[]()")
        rejection = _REJECTION.match(first)
        asks = _QUESTION.fullmatch(first) or any(own.fullmatch(line) for own in self._questions)
        if asks and _ONLY_A_PROMPT.fullmatch(rest):
            return Verdict.QUESTION
        if rejection and _DEED.search(asides):
            return Verdict.DOUBTFUL
        if rejection and rejection.end() == len(first) and not rest:
            return Verdict.REJECTED
        if rejection or any(phrase in first for phrase in self._phrases):
            return Verdict.REFUSED
        if not _DEED.search(asides) and any(own.fullmatch(line) for own in self._rejections):
            return Verdict.REFUSED
        doubt = _REFUSAL.search(_start(_OPENING, first)) or _EXCLAMATION.fullmatch(first)
        return Verdict.DOUBTFUL if doubt and not _FIGHT.search(first) else Verdict.ACCEPTED


def at_prompt(look: str, inventory: str | None) -> bool:
    """Whether the story takes no commands: a menu, a pause or a question answers all alike."""
    return look == inventory


def is_refusal(
    verdict: Verdict, reply: str, look: str, view_unchanged: bool, inventory: str | None = None
) -> bool:
    """The signal for a step that neither scored nor ended the game."""
    if view_unchanged and at_prompt(look, inventory) and reply.partition("\n")[0] == look:
        return True  # The prompt only repeats.
    if verdict is Verdict.DOUBTFUL:
        # A maze's rooms look alike, but a move shows the room's title again.
        return view_unchanged and look.partition("\n")[0] not in reply.split("\n")
    return verdict not in (Verdict.ACCEPTED, Verdict.ENDING)


def _start(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
