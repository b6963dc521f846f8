"""The built-in command lists: the paper's four, the bundled game's, and a story's own words."""

import hashlib
from collections.abc import Collection, Iterable, Sequence

from ae_jax.errors import UserError
from ae_jax.games.commands import MAX_COMMANDS, Guard
from ae_jax.games.dictionary import Dictionary


def _items(text: str, separator: str | None = None) -> tuple[str, ...]:
    return tuple(text.split(separator))


def _pairs(verbs: Iterable[str], nouns: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{verb} {noun}" for verb in verbs for noun in nouns)


EGG_FIXED = _items(
    "open egg, go east, go west, go north, go south, go up, go down, climb tree, look", ", "
)
TROLL_FIXED = EGG_FIXED + _items(
    "enter, open window, turn lamp on, move rug, open trap door, hit troll with sword", ", "
)
_REAL_OBJECTS = _items(
    "egg door tree leaves nest bag bottle rope sword lantern knife mat mailbox rug case axe "
    "diamond leaflet news brick"
)
REAL_TAKES = _pairs(["take"], _REAL_OBJECTS)
# Zork has too few nouns of its own for the 300 takes of a2.
_SPARE_NOUNS = _items(
    "anvil apple apron arrow badge banjo barrel beetle blanket bonnet broom bucket cabbage camera "
    "carrot cheese cloak comb compass cradle cushion drum easel feather fiddle flute fork glove "
    "goblet hammer harp helmet jacket kettle kite ladle lemon magnet mitten napkin needle onion "
    "pebble pencil pillow plank quilt radish ribbon saddle sandal spoon teapot thimble towel "
    "trumpet turnip violin wallet whistle"
)
_A4_VERBS = _items(
    "climb close cross dig drop enter go leave light lower move open raise read ring rub take "
    "unlock wave"
)
_A4_OBJECTS = _items(
    "all bag bar basket bauble bell boat book bracelet buoy candles case chalice coal coffin "
    "coins diamond down east egg emerald garlic gold grate house jade key knife lamp leaflet lid "
    "mailbox match matches mirror north northeast northwest painting pump rainbow rope rug sand "
    "scarab sceptre screwdriver shovel skull south southeast southwest stiletto sword torch tree "
    "trident trunk up west window wrench"
)
DIRECTIONS = _items("north south east west northeast northwest southeast southwest up down in out")

DEMO_FIXED = _items("go north, go south, go east, go west, go up, go down, look", ", ")
DEMO_USEFUL = DEMO_FIXED + _items(
    "move net, take key, unlock door, open chest, take oil, fill lamp, light lamp", ", "
)
DEMO_COMMANDS = DEMO_FIXED + _pairs(
    _items("take move open unlock fill light ring read eat climb"),
    _items(
        "net key door chest oil lamp bell boat gull rope anchor barrel stove kettle chart logbook "
        "window stairs railing shell crab bench"
    ),
)


# They stand for whatever the last command named, or lack their noun, which crashes some parsers.
PRONOUNS = _items(
    "it him her them this that these those itself himself herself themselves "
    "my your his its their the a an some lit lighted unlit"
)


def takes(count: int, dictionary: Dictionary, guard: Guard) -> list[str]:
    """The twenty real take commands, padded to `count` with distinct nouns."""
    real = {dictionary.stem(noun) for noun in _REAL_OBJECTS}
    own = _shuffled(noun for noun in _nouns(dictionary, guard) if noun not in {*real, *PRONOUNS})
    spare = [noun for noun in _SPARE_NOUNS if dictionary.stem(noun) not in dictionary.words]
    return [*REAL_TAKES, *_pairs(["take"], own + spare)][:count]


def a3() -> list[str]:
    from jericho import game_info

    return game_info.zork1["minimal_actions"].lower().split("/")


def a4() -> list[str]:
    return list(dict.fromkeys([*a3(), *_pairs(_A4_VERBS, _A4_OBJECTS)]))


def from_dictionary(
    dictionary: Dictionary,
    guard: Guard,
    fixed: Sequence[str],
    count: int | None,
    pronouns: Collection[str],
) -> list[str]:
    """`fixed`, the directions, each verb and each verb × noun; or a sample, `count` in all."""
    words, unusable = dictionary.words, set(map(dictionary.stem, pronouns))
    nouns = [noun for noun in _nouns(dictionary, guard) if noun not in unusable]
    verbs = [
        text
        for text, word in words.items()
        if word.verb is not None and not word.meta and _playable(text, guard)
    ]
    if not verbs:
        # A parser of the author's own need not mark parts of speech.
        verbs = nouns = [text for text in words if _playable(text, guard) and text not in unusable]
    directions = [way for way in DIRECTIONS if dictionary.stem(way) in words]
    if len(fixed) + len(directions) + len(verbs) * (1 + len(nouns)) > MAX_COMMANDS:
        # Synonyms share their grammar, so one of each loses next to nothing.
        verbs = list({words[verb].verb or verb: verb for verb in verbs}.values())
    alone = [verb for verb in verbs if _playable(verb, guard, "{}")]
    commands = list(dict.fromkeys([*fixed, *directions, *alone, *_pairs(verbs, nouns)]))
    if count is None and len(commands) <= MAX_COMMANDS:
        return commands
    least, most = max(len(fixed), 1), min(len(commands), MAX_COMMANDS)
    if count is None or not least <= count <= most:
        raise UserError(
            f"This story's dictionary gives {len(commands):,} commands, and the limit is "
            f"{MAX_COMMANDS:,}. Use --actions=dictionary:N with N from {least} to {most}."
        )
    return [*fixed, *_shuffled(commands[len(fixed) :])][:count]


def _nouns(dictionary: Dictionary, guard: Guard) -> list[str]:
    words = dictionary.words.items()
    return [text for text, word in words if word.noun and _playable(text, guard, "take the {}")]


def _playable(word: str, guard: Guard, form: str = "{} it") -> bool:
    # Words such as "$verify" and ".noun" belong to the programmer.
    objection = guard.objection(form.format(word.lower()))
    return word[:1].isalnum() and " " not in word and objection is None


def _shuffled(texts: Iterable[str]) -> list[str]:
    """An arbitrary order that is the same on every machine and Python version."""
    return sorted(texts, key=lambda text: hashlib.blake2s(text.encode()).digest())
