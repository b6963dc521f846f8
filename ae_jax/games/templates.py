"""A story's templates, and the words that may fill them."""

from collections.abc import Sequence

from ae_jax.core.templates import MAX_TEMPLATES, MAX_WORDS, SLOT, Templates
from ae_jax.errors import UserError
from ae_jax.games.action_sets import DIRECTIONS, PRONOUNS
from ae_jax.games.commands import Guard
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.grammar import read_grammar
from ae_jax.games.story import Story

_PROBES = ("examine", "read", "take")  # the least harmful first
_LONGEST_PHRASE = "x" * 9 + " " + "x" * 9
# They are in view everywhere, and name no one thing.
_NO_OBJECTS = (
    *PRONOUNS,
    *DIRECTIONS,
    *str.split("you me self myself yourself he she they anything something nothing everything"),
    *str.split("all any another both each either every other and but except then of"),
)
# Inform accepts these in every room, as walls and as counts, so a probe would take them for things.
# `ValidActions` keeps them, since it must find even `push n`.
FALSE_THINGS = (
    *str.split("n s e w ne nw se sw u d one two three four five six seven eight nine ten eleven"),
    *str.split("twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"),
)


def story_templates(story: Story, dictionary: Dictionary, own: bool = False) -> list[str]:
    """Jericho's, unless it has none or `own` is set. The first tells what is in scope."""
    from jericho.template_action_generator import TemplateActionGenerator

    bindings, words, guard = story.bindings(), dictionary.words, Guard(dictionary)
    if own or not bindings.get("grammar"):
        lines = read_grammar(story, dictionary) or _every_verb(dictionary)
        bindings = {"name": "", "grammar": ";".join(lines), "max_word_length": story.word_length}

    def is_playable(template: str) -> bool:
        verb = words.get(dictionary.stem(template.split()[0]))
        # `inventory wide` and its like change the game's text.
        acts = template.split()[0].isalpha() and "invent" not in template
        return bool(verb and not verb.meta and acts and _can_be_typed(template, guard))

    probe = next((verb for verb in _PROBES if dictionary.stem(verb) in words), _PROBES[0])
    given = dict.fromkeys(TemplateActionGenerator(bindings).templates)
    for spelling in (probe, dictionary.stem(probe)):
        given.pop(f"{spelling} {SLOT}", None)
    return [f"{probe} {SLOT}", *(t for t in given if is_playable(t))]


def _can_be_typed(template: str, guard: Guard) -> bool:
    has_whole_slots = template.count(SLOT) == template.split()[1:].count(SLOT) <= 2
    return has_whole_slots and not guard.objection(template.replace(SLOT, _LONGEST_PHRASE))


def _every_verb(dictionary: Dictionary) -> list[str]:
    """A parser of the author's own has no grammar table, and need not mark parts of speech."""
    verbs = [text for text, word in dictionary.words.items() if word.verb is not None]
    plain = [verb for verb in verbs or dictionary.words if verb.isalpha()]
    return [*plain, *(f"{verb} {SLOT}" for verb in plain)]


def filled(
    templates: Sequence[str], dictionary: Dictionary, without: Sequence[str] = ()
) -> Templates:
    """Returns the space of these templates, with the story's nouns and adjectives."""
    guard = Guard(dictionary, help_verbs="")
    unusable = set(map(dictionary.stem, (*_NO_OBJECTS, *without)))
    marked = [text for text, word in dictionary.words.items() if word.noun or word.adjective]
    words = [
        text
        for text in marked or dictionary.words
        if text.replace("-", "").replace("'", "").isalnum()
        and text not in unusable
        and guard.objection(text) is None
    ]
    if len(templates) > MAX_TEMPLATES or len(words) >= MAX_WORDS:
        raise UserError(
            f"This story has {len(templates):,} templates and {len(words):,} words; the limits are "
            f"{MAX_TEMPLATES:,} and {MAX_WORDS:,}. Give --actions a file of commands."
        )
    # The templates may come from a stranger's run folder.
    if not all(_can_be_typed(one, guard) for one in templates) or templates[0].count(SLOT) != 1:
        raise UserError("The run's templates are damaged. Restore them, or use another folder.")
    if not words:
        raise UserError("This story has no words for objects. Give --actions a file of commands.")
    nouns = (n for n, text in enumerate(words, 1) if dictionary.words[text].noun or not marked)
    return Templates(tuple(templates), ("", *words), frozenset(nouns), dictionary.word_length)
