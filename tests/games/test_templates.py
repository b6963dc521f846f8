from pathlib import Path

import numpy as np
import pytest

from ae_jax.core.templates import MAX_TEMPLATES, MAX_WORDS, Templates
from ae_jax.errors import UserError
from ae_jax.games import memo
from ae_jax.games.actors import Actors
from ae_jax.games.commands import Guard
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.grammar import read_grammar
from ae_jax.games.story import DEMO_PATH, read_story
from ae_jax.games.tasks import load_task
from ae_jax.games.templates import filled

WORDS = ("", "box", "brass", "lanter")
SPACE = Templates(("examine OBJ", "jump", "put OBJ in OBJ"), WORDS, frozenset({1, 3}), 6)


def beside(zork_path, name):
    if not (path := Path(zork_path).with_name(name)).exists():
        pytest.skip(f"needs {name} beside AE_JAX_STORY")
    return read_story(path)


def test_a_number_is_a_template_and_two_phrases():
    # With four words there are 16 phrases, and `brass lanter` is 2 · 4 + 3.
    assert len(SPACE) == 3 * 16 * 16
    assert SPACE[(2 * 16 + 11) * 16 + 1] == "put brass lanter in box"
    assert SPACE.index("put brass lantern in box") == (2 * 16 + 11) * 16 + 1
    assert SPACE[SPACE.index("jump")] == "jump"
    for command in ("put lamp in box", "jump box", "examine", "examine brass brass box", ""):
        assert command not in SPACE


def test_the_largest_space_has_64_bit_numbers():
    assert MAX_TEMPLATES * MAX_WORDS**4 < 2**63
    with pytest.raises(UserError, match="1,001 templates"):
        filled(["jump"] * 1001, Dictionary(read_story(DEMO_PATH)))


@pytest.mark.parametrize("template", ["OBJ", "savOBJ", "quit", "x OBJ OBJ OBJ", "x" * 60 + " OBJ"])
def test_a_stored_template_that_could_do_harm_is_refused(template):
    with pytest.raises(UserError, match="templates are damaged"):
        load_task("demo", actions="templates", commands=["read OBJ", template])


def test_a_stored_template_is_only_text():
    assert Templates(("say {0.real} OBJ",), WORDS, frozenset(), 6)[16] == "say {0.real} box"


def test_a_story_that_jericho_lacks_gives_its_own_templates():
    space = load_task("demo", actions="templates").commands
    verbs = "read go take move open unlock fill light ring eat climb"
    moves = "north", "south", "west", "east", "up", "down", "take all"
    assert space.templates == (*(f"{verb} OBJ" for verb in verbs.split()), *moves)
    assert {"net", "key", "lamp"} <= set(space.words) and "north" not in space.words


@pytest.mark.parametrize("name", ["zork1.z5", "trinity.z4", "balances.z5", "ludicorp.z5"])
def test_each_format_of_grammar_has_the_lines_that_jericho_lists(zork_path, name):
    story = beside(zork_path, name)
    dictionary = Dictionary(story)

    def shapes(lines):
        split = [line.split() for line in lines if line.strip()]
        return {
            (dictionary.stem(verb), *(word == "OBJ" for word in rest))
            for verbs, *rest in split
            for verb in verbs.split("/")
        }

    assert shapes(story.bindings()["grammar"].split(";")) <= shapes(read_grammar(story, dictionary))


@pytest.mark.parametrize("name", ["zork1.z5", "zork1.z3", "library.z5"])
def test_no_command_leaves_the_game(zork_path, name):
    story = beside(zork_path, name)
    space = load_task("game", story.path, "templates").commands
    guard, rng = Guard(Dictionary(story)), np.random.default_rng(0)
    assert 100 < len(space.templates) < 300 and space.templates[0] == "examine OBJ"
    for word in range(1, len(space.words)):
        template = int(rng.integers(len(space.templates)))
        assert guard.objection(space[space.number(template, word, word)]) is None


def play(task, seeds, commands):
    """Returns each episode's outcomes, and then its last position."""
    episodes = []
    with Actors(task, 1) as actors:
        for seed in seeds:
            outcomes = actors.reset([0], [seed]) + [actors.step([0], [c])[0] for c in commands]
            episodes.append([*outcomes, actors.snapshot().tobytes()])
    return episodes


def test_remembered_steps_equal_emulated_ones():
    # The foghorn sounds by chance at the jetty and in the yard, and never in the loft.
    commands = ["west", "move net", "take key", "take", "east", "north", "south", "north", "xyzzy"]
    task, seeds = load_task("demo"), [1, 2, 3, 4, 1, 1, 1, 5, 6]
    remembered = play(task, seeds, commands)
    assert len({episode[5].reply + episode[6].reply for episode in remembered}) > 1
    for seed in set(seeds):  # A new process remembers nothing.
        (fresh,) = play(task, [seed], commands)
        assert all(fresh == one for s, one in zip(seeds, remembered, strict=True) if s == seed)


def test_the_memo_keeps_what_comes_again_and_forgets_the_least_used():
    steps = memo.StepMemo(memo.MEMO_BYTES // 2)
    assert [steps.wants("a"), steps.wants("a")] == [False, True]
    steps.add("a", 1)
    steps.add("b", 2)
    steps.get("a")
    steps.add("c", 3)
    assert [steps.get(key) for key in "abc"] == [1, None, 3]


def test_spared_peeks_show_the_same_on_the_way_to_a_win():
    route = "west,eat net,move net,take key,east,north,ring bell,unlock door,north,east,down"
    commands = [*route.split(","), "open chest", "take oil", "up", "west", "up", "fill lamp"]
    spared, whole = (
        play(load_task("demo", actions=actions), [3], commands) for actions in ("templates", None)
    )
    assert spared == whole and whole[0][-2].score == 30
