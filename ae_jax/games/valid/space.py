"""The commands among which the valid ones are sought."""

import dataclasses

from ae_jax.core.templates import SLOT, Templates
from ae_jax.games.action_sets import DIRECTIONS
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.story import Story
from ae_jax.games.templates import filled, story_templates
from ae_jax.games.valid.spelling import verbs_by_use

ALL, ME = "all", "me"
_COMPASS = DIRECTIONS[:8]


def command_space(story: Story, dictionary: Dictionary) -> Templates:
    """Returns the story's templates, the plainest first, and its words with `all` and `me`."""
    ranks: dict[str, int] = {}
    for verb in ("wait", *DIRECTIONS, *verbs_by_use()):
        ranks.setdefault(dictionary.stem(verb), len(ranks))

    def verb_of(template: str) -> str:
        return dictionary.stem(template.split()[0])

    def meaning(template: str) -> int | None:
        return dictionary.words[verb_of(template)].verb

    def oddness(template: str) -> tuple[int, ...]:
        rank = ranks.get(verb_of(template), len(ranks))
        return f"{SLOT} {SLOT}" in template, template.count(" "), rank

    probe, *others = (one for one in story_templates(story, dictionary) if one != f"take {ALL}")
    # Jericho's templates lack some of a story's verbs, such as `learn` in Balances.
    meanings = {None, *map(meaning, others)}
    own = story_templates(story, dictionary, own=True)[1:]
    others += [one for one in own if meaning(one) not in meanings]
    if f"push {SLOT} {SLOT}" in others:  # A direction is no thing, and so fills no slot.
        others += [f"push {SLOT} {direction}" for direction in _COMPASS]
    space = filled([probe, *sorted(others, key=oddness)], dictionary)
    return dataclasses.replace(space, words=(*space.words, ALL, ME))
