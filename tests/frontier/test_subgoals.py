from types import SimpleNamespace

import numpy as np

from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.proposals import Proposals
from ae_jax.agents.frontier.replanning import Replanner
from ae_jax.agents.frontier.subgoals import Subgoal, Subgoals
from ae_jax.agents.frontier.trajectories import Follower, id_of, transition_of, view_of
from ae_jax.elimination.wording import ABSENT, HELD, IN_ROOM, Wording

from .maps import interaction, model_of, move, mutator_of, place, walk
from .support import DEFAULTS

RING, TAKE, TAKE_ALL, DROP, PUT = range(5)


def replanned(plan, replanner, world, inventory="", drops_left=0):
    """Returns the commands played from A. `world` gives the next look, inventory and reward."""
    episode = Episode("A", inventory, replans=True, drops_left=drops_left)
    follower, rng, played = Follower(plan), np.random.default_rng(0), []
    while (action := replanner.action(episode, follower, rng.random())) is not None:
        before = episode.view
        *texts, reward = world(episode.look, episode.inventory, action)
        episode.see(*texts)
        step = transition_of(before, action, episode.view, reward)
        replanner.observe(episode, follower, before, step, refused=before == episode.view)
        played.append(action)
    return played


def test_a_reward_needs_only_what_came_before_it_every_time():
    subgoals, gem = Subgoals(), interaction("A", TAKE, 5, after="gem")
    lever, bell, door = (interaction("B", action) for action in (10, 11, 12))
    for done in ({10: lever, 11: bell, 12: door}, {12: door, 10: lever}):
        assert subgoals.record_reward(gem, IN_ROOM, done) == 0
    assert list(subgoals.known[0].preconditions.values()) == [lever, door]


def test_a_reward_is_one_however_it_is_earned_and_two_are_two():
    subgoals = Subgoals()
    earned = [
        (interaction("A", TAKE, 5, after="gem"), IN_ROOM),
        (interaction("A", TAKE_ALL, 5, after="gem"), ABSENT),
        (interaction("B", TAKE, 5, after="gem"), IN_ROOM),
        (interaction("C", TAKE_ALL, 5, after="crown"), ABSENT),
        (interaction("A", PUT, 5, before="gem"), HELD | IN_ROOM),
        (interaction("A", DROP, 5, before="gem"), HELD),
        (move("A", "D", 5), 0),
        (move("B", "D", 5), 0),
    ]
    assert [subgoals.record_reward(*one, {}) for one in earned] == [0, 0, 0, 1, 2, 2, 3, 3]
    assert [number for number, _ in subgoals.uncollected({0, 3})] == [1, 2]


def test_an_inserted_subgoal_gets_its_preconditions_where_the_plan_passes_them():
    mutator, rng = mutator_of("ABCDEFGHGFEDCBA", "BXB", "GYG"), np.random.default_rng(0)
    stops = interaction("A", 10), interaction("D", 11), interaction("H", 12)
    plan = (stops[0], *walk("ABCD"), stops[1], *walk("DEFGH"), stops[2])
    key, gem = interaction("X", TAKE, after="key"), interaction("Y", PUT, 5)
    goal = Subgoal(gem, {id_of("key"): key, 11: stops[1]})
    plans = [mutator.insert(plan, goal, rng) for _ in range(100)]
    for new in plans:
        assert tuple(step for step in new if step not in (key, gem)) == plan
        assert all(new.index(need) < new.index(gem) for need in {key, stops[1]} & set(new))
    with_key = [new.index(key) for new in plans if key in new]
    assert 50 < len(with_key) < 90 and with_key.count(1) > 0.75 * len(with_key)


def test_replanning_fills_a_gap_and_goes_round_a_way_that_is_blocked():
    def world(look, inventory, action):
        return look if action == RING or look + chr(action) == "BD" else chr(action), "", 0

    played = replanned(
        (interaction("D", RING),), Replanner(model_of("ABD", "BCD"), Subgoals(), DEFAULTS), world
    )
    assert played == [*map(ord, "BDCD"), RING]


def test_something_is_put_down_when_an_item_is_too_heavy():
    def world(look, inventory, action):
        if action == DROP:
            return look, "key", 0
        return (look, inventory, 0) if "anvil" in inventory else (look, "key\ngem", 5)

    subgoals, before, after = (
        Subgoals(),
        view_of("B\n.", "key\nanvil"),
        view_of("B\n.\nAn anvil.", "key"),
    )
    subgoals.record_items(transition_of(before, DROP, after, 0), before, after, objects=1)
    plan, replanner = (
        (interaction("A", TAKE, 5, after="gem"),),
        Replanner(model_of(), subgoals, DEFAULTS),
    )
    assert replanned(plan, replanner, world, "key\nanvil", drops_left=1) == [TAKE, DROP, TAKE]
    assert replanned(plan, replanner, world, "key\nanvil") == [TAKE]


def test_a_proposal_brings_an_item_to_the_thing_that_a_command_names_with_it():
    wording = Wording(["take rope", "tie rope to railing", "put coal in basket"], str)
    two = [n for n in range(len(wording)) if len(wording.objects_of(n)) > 1]
    commands = SimpleNamespace(wording=wording, two_object_actions=two)
    proposals, rng = Proposals(commands, DEFAULTS), np.random.default_rng(0)
    proposals.record_place(place("D"), wording.scene("A railing and a basket.", "").in_room)
    assert proposals.sample(rng) is None
    light, take = interaction("A", 7), interaction("B", 0, after="A rope")
    proposals.record_taking(take, set(wording.scene("", "A rope").held), {7: light})
    proposal = proposals.sample(rng)
    assert (proposal.step[:2], list(proposal.preconditions.values())) == (
        (place("D"), 1),
        [light, take],
    )
    assert 20 < sum(proposals.sample(rng) is not None for _ in range(200)) < 60
    proposals.solved.add((place("D"), 1))
    assert all(proposals.sample(rng) is None for _ in range(50))
