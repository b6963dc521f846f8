import numpy as np

from ae_jax.frontier import edits
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.guesses import Guesses
from ae_jax.frontier.guide import Guide
from ae_jax.frontier.rewards import Goal, Rewards
from ae_jax.frontier.routes import Follower, leg_of, name_of, view_of
from ae_jax.sharing.wording import ABSENT, HELD, IN_ROOM, Wording

from .maps import atlas_of, deed, move, place, walk

RING, TAKE, TAKE_ALL, DROP, PUT = range(5)


def guided(route, guide, world, inventory="", spare_drops=0):
    """Returns the commands played from A. `world` gives the next look, inventory and gain."""
    episode = Episode("A", inventory, guided=True, spare_drops=spare_drops)
    follower, rng, played = Follower(route), np.random.default_rng(0), []
    while (action := guide.action(episode, follower, rng)) is not None:
        before = episode.view
        *texts, gain = world(episode.look, episode.inventory, action)
        episode.see(*texts)
        leg = leg_of(before, action, episode.view, gain)
        guide.observe(episode, follower, before, leg, refused=before == episode.view)
        played.append(action)
    return played


def test_a_reward_needs_only_what_came_before_it_every_time():
    rewards, prize = Rewards(), deed("A", TAKE, 5, after="gem")
    lever, bell, door = (deed("B", action) for action in (10, 11, 12))
    for done in ({10: lever, 11: bell, 12: door}, {12: door, 10: lever}):
        assert rewards.note_gain(prize, IN_ROOM, done) == 0
    assert list(rewards.known[0].needs.values()) == [lever, door]


def test_a_reward_is_one_however_it_is_earned_and_two_are_two():
    rewards = Rewards()
    earned = [
        (deed("A", TAKE, 5, after="gem"), IN_ROOM),
        (deed("A", TAKE_ALL, 5, after="gem"), ABSENT),
        (deed("B", TAKE, 5, after="gem"), IN_ROOM),
        (deed("C", TAKE_ALL, 5, after="crown"), ABSENT),
        (deed("A", PUT, 5, before="gem"), HELD | IN_ROOM),
        (move("A", "D", 5), 0),
        (move("B", "D", 5), 0),
    ]
    assert [rewards.note_gain(*one, {}) for one in earned] == [0, 0, 0, 1, 2, 3, 3]
    assert [number for number, _ in rewards.lacking({0, 3})] == [1, 2]


def test_an_errand_fetches_what_is_needed_where_the_route_passes_it():
    atlas, rng = atlas_of("ABCDEFGHGFEDCBA", "BXB", "GYG"), np.random.default_rng(0)
    stops = deed("A", 10), deed("D", 11), deed("H", 12)
    route = (stops[0], *walk("ABCD"), stops[1], *walk("DEFGH"), stops[2])
    key, prize = deed("X", TAKE, after="key"), deed("Y", PUT, 5)
    goal = Goal(prize, {name_of("key"): key, 11: stops[1]})
    routes = [edits.with_errand(route, goal, Rewards(), atlas, rng) for _ in range(100)]
    for new in routes:
        assert tuple(leg for leg in new if leg not in (key, prize)) == route
        assert all(new.index(need) < new.index(prize) for need in {key, stops[1]} & set(new))
    with_key = [new.index(key) for new in routes if key in new]
    assert 50 < len(with_key) < 90 and with_key.count(1) > 0.75 * len(with_key)


def test_a_guide_fills_a_gap_and_goes_round_a_way_that_is_barred():
    def world(look, inventory, action):
        return look if action == RING or look + chr(action) == "BD" else chr(action), "", 0

    played = guided((deed("D", RING),), Guide(atlas_of("ABD", "BCD"), Rewards()), world)
    assert played == [*map(ord, "BDCD"), RING]


def test_something_is_put_down_when_a_prize_is_too_heavy():
    def world(look, inventory, action):
        if action == DROP:
            return look, "key", 0
        return (look, inventory, 0) if "anvil" in inventory else (look, "key\ngem", 5)

    rewards, before, after = (
        Rewards(),
        view_of("B\n.", "key\nanvil"),
        view_of("B\n.\nAn anvil.", "key"),
    )
    rewards.note_items(leg_of(before, DROP, after, 0), before, after, objects=1)
    route, guide = (deed("A", TAKE, 5, after="gem"),), Guide(atlas_of(), rewards)
    assert guided(route, guide, world, "key\nanvil", spare_drops=1) == [TAKE, DROP, TAKE]
    assert guided(route, guide, world, "key\nanvil") == [TAKE]


def test_a_guess_brings_an_item_to_the_thing_that_a_command_names_with_it():
    wording = Wording(["take rope", "tie rope to railing", "put coal in basket"], str)
    guesses, rng = Guesses(wording), np.random.default_rng(0)
    guesses.note_place(place("D"), wording.scene("A railing and a basket.", "").in_room)
    assert guesses.draw(rng) is None
    light, take = deed("A", 7), deed("B", 0, after="A rope")
    guesses.note_taking(take, set(wording.scene("", "A rope").held), {7: light})
    guess = guesses.draw(rng)
    assert (guess.leg[:2], list(guess.needs.values())) == ((place("D"), 1), [light, take])
    assert 20 < sum(guesses.draw(rng) is not None for _ in range(200)) < 60
    guesses.settled.add((place("D"), 1))
    assert all(guesses.draw(rng) is None for _ in range(50))
