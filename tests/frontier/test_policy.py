import pytest

from ae_jax.agents.frontier.policy import Policy
from ae_jax.agents.frontier.trajectories import transition_of, view_of
from ae_jax.games.game import Outcome

from .maps import interaction, move, walk
from .support import opened

TAKE, GO, HIT, LEAVE, IDLE = range(5)
ARMED, BARE = "You hold:\nA sword", "You are empty-handed."
HALL, STREET = "Hall\nIt is long.", "Street\nIt is wet."
FIGHT, WON = "Den\nIt is low.\nAn ogre bars the way.", "Den\nIt is low.\nA club lies here."
SCREENS = [
    (HALL + "\nA sword.", BARE),
    (HALL, ARMED),
    (FIGHT, ARMED),
    (WON, ARMED),
    (STREET, ARMED),
]
PLAN = tuple(
    transition_of(view_of(*SCREENS[n]), n, view_of(*SCREENS[n + 1]), 5 * (n == LEAVE))
    for n in range(4)
)


@pytest.fixture
def known():
    with opened() as one:
        known = one.player.search.knowledge
    known.repertoire.harmless = lambda scene, deadly: IDLE
    return known


def screen(look, inventory="", refused=False, score=0):
    return Outcome("", look, inventory, score, 0.0, refused, False, False, False)


def actions(known, *screens, plan=PLAN, plays_on=True):
    seen = [screen(*one) for one in screens]
    return list(map(Policy(known, plan, seen[0], plays_on).act, seen))


def learn(known, *steps):
    for step in steps:
        known.model.record_effect(step, 0)
        if step.reward:
            known.subgoals.record_reward(step, 0, {})
    known.model.rebuild_map()


def test_a_trajectory_is_followed_with_repairs(known):
    assert actions(known, *SCREENS, SCREENS[-1]) == [TAKE, GO, HIT, LEAVE, IDLE, IDLE]
    # A blow is repeated until it tells, but not for ever.
    assert actions(known, *SCREENS[:3], *SCREENS[2:4]) == [TAKE, GO, HIT, HIT, LEAVE]
    assert actions(known, *SCREENS[:2], *[SCREENS[2]] * 200)[-1] == IDLE
    # A weapon that is knocked away is picked up.
    dropped = (FIGHT + "\nA sword.", BARE)
    assert actions(known, *SCREENS[:3], dropped, *SCREENS[2:4]) == [TAKE, GO, HIT, TAKE, HIT, LEAVE]
    # A blocked way leads back to the last interaction.
    assert actions(known, *SCREENS[:4], (FIGHT, ARMED, True), SCREENS[3])[3:] == [LEAVE, HIT, LEAVE]
    # It skips to where it finds itself.
    assert actions(known, SCREENS[0], SCREENS[2]) == [TAKE, HIT]
    assert actions(known, SCREENS[0], ("Pit", BARE)) == [TAKE, IDLE]


def test_it_plans_anew_when_chance_takes_it_elsewhere(known):
    plan = (*walk("ABC"), prize := interaction("C", HIT, 5))
    learn(known, *walk("ABC"), *walk("XYC"), prize)
    assert actions(known, *"AXYC", plan=plan) == [*map(ord, "BYC"), HIT]


def test_it_plays_on_to_rewards_that_its_trajectory_lacks_unless_the_way_has_killed(known):
    plan = (move("A", "B", 5),)
    learn(known, *plan, *walk("BC"), interaction("C", HIT, 5), *walk("CAD"), move("D", "E", 9))
    known.model.record_try(move("A", "D"), died=True)
    screens = [("A",), ("B", "", False, 5), ("C", "", False, 5), *[("C", "", False, 10)] * 2]
    assert actions(known, *screens, plan=plan) == [ord("B"), ord("C"), HIT, IDLE, IDLE]
    assert actions(known, *screens[:2], plan=plan, plays_on=False) == [ord("B"), IDLE]


def test_a_door_that_has_shut_again_is_opened_as_before(known):
    shut, opened = HALL + "\nThe hatch is shut.", HALL + "\nThe hatch is open."
    looks = [shut, opened, STREET, opened, STREET]
    views = [view_of(look, "") for look in looks]
    plan = tuple(
        transition_of(views[n], action, views[n + 1], 0) for n, action in enumerate([5, 6, 7, 6])
    )
    seen = [(look,) for look in [*looks[:3], shut]] + [(shut, "", True), (opened,)]
    assert actions(known, *seen, plan=plan) == [5, 6, 7, 6, 5, 6]
