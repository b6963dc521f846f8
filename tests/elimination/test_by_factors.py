import numpy as np
import pytest

from ae_jax.core import snapshots, tagged
from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors.eliminator import FactorEliminator, Heard
from ae_jax.elimination.by_factors.factors import Factor
from ae_jax.elimination.by_factors.frames import Frames, pattern_of
from ae_jax.elimination.by_factors.obstacles import Obstacles
from ae_jax.elimination.by_factors.phrasing import Phrasing

JUNK = [f"junk{n}" for n in range(14)]
WORDS = ("", "brass", "door", "key", "lamp", "lantern", "sky", "smell", *JUNK)
TEMPLATES = "examine OBJ", "north", "open OBJ", "hit OBJ", "smash OBJ", "unlock OBJ with OBJ"
SPACE = Templates(TEMPLATES, WORDS, frozenset(range(2, len(WORDS))), 9)
HALL = "Hall\nA brass lantern, or lamp, hangs by a door. There is a smell."


def reply_to(command):
    """A parser that knows no `smell`, and takes `lamp` for the lantern."""
    verb, *words = command.replace("lamp", "lantern").replace("brass ", "").split()
    if "smell" in words:
        return "You can't see any such thing."
    if verb in ("hit", "smash"):
        return "Violence is no answer."
    if verb == "unlock":
        return "It does not fit." if words[0] == "door" else f"The {words[0]} has no lock."
    if command == "open door":
        return "It is bolted."
    return f"The {words[0]} is {'dull' if verb == 'examine' else 'solid'}." if words else "No."


class Player:
    def __init__(self):
        self.phrasing = Phrasing(SPACE, lambda word: word)
        self.eliminator = FactorEliminator(self.phrasing, SPACE, ridge=0.1, beta=1e-6)

    def sight(self, look=HALL, inventory="", features=(1,)):
        return self.phrasing.scene(look, inventory, len(look), features)

    def send(self, sight, command, reply=None):
        reply = reply or reply_to(command)
        heard = Heard(reply, "can't see" in reply, False, False)
        self.eliminator.observe(sight, SPACE.index(command), heard)

    def explore(self, sight, steps, least=0):
        commands = []
        while len(commands) < steps and (best := self.eliminator.best(sight, 0.0))[0] > least:
            commands.append(SPACE[best[1]])
            self.send(sight, commands[-1])
        return commands

    def listed(self, sight):
        listing = zip(*self.eliminator.listing(sight), strict=True)
        return {SPACE[action]: (chance, weakest) for action, chance, weakest in listing}


def test_a_factors_chance_is_one_less_the_lower_bound():
    factor = Factor(2, ridge=1.0, beta=0.04)
    for signal in (1, 1, 0):
        factor.add("door", 1, signal)
    # The estimate is 2 / (1 + 3), and the width is sqrt(0.04 / 4).
    assert factor.chances("door") == pytest.approx([1, 1 - 0.5 + 0.1])
    assert factor.chances("gate").tolist() == [1, 1]


def test_one_probe_removes_a_word_from_all_commands_and_synonyms_are_merged():
    sight = (player := Player()).sight()
    probes = player.explore(sight, 5)
    phrases = "smell", "door", "lamp", "brass lantern", "lantern"
    assert probes == [f"examine {phrase}" for phrase in phrases]
    listed = player.listed(sight)
    assert listed["open smell"] == (0, "missed") and listed["hit lantern"] == (0, "alias")
    rest = player.explore(sight, 9)  # all that is left, with `door` and `lamp`
    assert len(set(rest)) == 9 and not any("smell" in c or "lantern" in c for c in rest)


def test_a_reply_that_unlike_things_give_merges_none():
    player = Player()
    for look, noun in (("A door, a key.", "door"), ("A door, a key.", "key"), ("The sky.", "sky")):
        heard = Heard("Nothing special.", False, False, False)
        player.eliminator.observe(player.sight(look), SPACE.index(f"examine {noun}"), heard)
    sight = player.sight("A door, a key.")
    assert player.explore(sight, 2) == ["examine key", "examine door"]
    assert player.listed(sight)["open key"][0] > 0 < player.listed(sight)["open door"][0]


@pytest.fixture
def seasoned():
    """It has heard each template's stock reply for many things."""
    player = Player()
    sight = player.sight("Attic\n" + ", ".join(JUNK), "a key")
    player.explore(sight, 15)
    for thing in JUNK:
        for template in ("open {}", "hit {}", "smash {}", "unlock {} with key"):
            player.send(sight, template.format(thing))
    return player


def test_stock_replies_and_synonyms_count_against_untried_commands(seasoned):
    seasoned.explore(sight := seasoned.sight(), 5)
    # 14 stock replies against a ridge of 2
    assert seasoned.listed(sight)["smash door"] == (pytest.approx(2 / 16, rel=0.01), "template")
    seasoned.send(sight, "hit door")
    listed = seasoned.listed(sight)
    assert listed["smash door"][0] == pytest.approx(2 / 16 * 0.4 / 1.4, rel=0.01)
    assert listed["open door"][0] == pytest.approx(2 / 16, rel=0.01)


def test_a_frames_blanks_take_any_few_words_but_no_more():
    frames, stock = Frames(), "you cannot cut the _ with a _ ."
    for skeleton in (stock, "the _ is _ ."):
        frames.add(skeleton)
    assert frames.pattern("you cannot cut the set of _ with an old way .") == pattern_of(stock)
    for other in ("you cannot cut the _ , which is steel , with a _ .", "the _ is bolted shut ."):
        assert frames.pattern(other) == pattern_of(other)


def test_a_stock_reply_is_known_by_a_name_that_the_dictionary_lacks(seasoned):
    pattern = seasoned.eliminator.pattern
    assert pattern("The blast of air has no lock.") == pattern("The door has no lock.")
    assert pattern("The blast of air has a lock.") != pattern("The door has no lock.")


def test_a_thing_that_was_told_of_is_probed_again_once_it_is_gone_and_its_command_is_kept():
    sight = (player := Player()).sight()
    player.explore(sight, 5)
    player.send(sight, "open door", "A key drops out.")
    assert player.explore(sight, 1) == ["examine key"]
    chance, gone = player.listed(sight)["hit key"][0], reply_to("examine smell")
    player.send(sight, "hit key", gone)
    assert player.explore(sight, 1) == ["examine key"]  # It is back.
    assert player.listed(sight)["hit key"][0] == chance > 0
    player.send(sight, "smash key", gone)
    player.send(sight, "examine key", gone)
    assert player.listed(sight)["hit key"] == (0, "missed")


def test_things_that_look_alike_in_several_rooms_share_their_record():
    player, chances = Player(), []
    for room in range(4):
        sight = player.sight("A door, the sky." + " " * room)
        player.send(sight, "examine door", "It is a door" + "!" * room)
        player.send(sight, "examine sky")
        listed = player.listed(sight)
        chances.append(listed["open sky"][0] / listed["open door"][0])
        for thing in ("door", "sky"):
            player.send(sight, f"open {thing}", "It is solid.")
    # From the second room on, each stock reply counts against a ridge of 0.5.
    assert chances == pytest.approx([1, 1, 0.5 / 1.5, 0.5 / 2.5], rel=0.01)


def test_a_rare_reply_speaks_for_the_thing_in_its_slot(seasoned):
    seasoned.explore(sight := seasoned.sight(HALL, "junk0, junk1"), 9)
    for thing in ("door", "lamp"):
        seasoned.send(sight, f"unlock {thing} with junk0")
    listed = seasoned.listed(sight)
    assert listed["unlock door with junk1"][0] > 2.5 * listed["unlock lamp with junk1"][0]


def test_an_obstacle_is_retried_once_for_each_new_feature(seasoned):
    seasoned.explore(seasoned.sight(), 5)
    tried = [
        seasoned.explore(seasoned.sight(features=features), 99, 0.01).count("open door")
        for features in ((1,), (1,), (1, 2), (2,), (3,))
    ]
    assert tried == [1, 0, 1, 0, 1]


def test_retries_equal_a_plain_search_for_new_features():
    rng, obstacles, tries = np.random.default_rng(0), Obstacles(), {}
    for _ in range(300):
        subject, action = int(rng.integers(20)), int(rng.integers(3))
        features, among = tuple(rng.integers(6, size=2).tolist()), rng.permutation(30)[:8]
        plain = [
            (1 / len(seen), a)
            for (s, a), seen in tries.items()
            if s in among and set(features) - set().union(*seen)
        ]
        assert obstacles.best(among, features, 0) == max(plain, default=(0, 0))
        obstacles.record(subject, action, features, 1.0)
        tries.setdefault((subject, action), []).append(features)


def test_a_loaded_eliminator_goes_on_alike(seasoned):
    seasoned.explore(sight := seasoned.sight(), 9)
    saved, other = snapshots.flatten(seasoned.eliminator.state()), Player()
    other.eliminator.load(snapshots.unflatten(other.eliminator.state(), saved))
    later = seasoned.sight(HALL, "a key", (1, 2))
    for scene in (sight, later):
        assert other.explore(scene, 20) == seasoned.explore(scene, 20)


def test_tagged_json_keeps_pythons_containers():
    value = {(1, 2): [{3, 4}, ("a", 0.5, None)], "b": {}}
    assert tagged.untag(snapshots.unpack(snapshots.pack(tagged.tag(value)))) == value
