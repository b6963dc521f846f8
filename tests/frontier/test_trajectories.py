import dataclasses
import itertools

import numpy as np
import pytest

from ae_jax.agents.frontier.archive import Archive
from ae_jax.agents.frontier.candidates import Candidates
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.trajectories import transition_of, view_of
from ae_jax.agents.frontier.world_model import WorldModel

from .maps import interaction, model_of, move, mutator_of, walk
from .support import DEFAULTS

HALL, BARE = "Hall\nIt is long.", "You are empty-handed."


def test_a_place_outlasts_what_happens_in_it():
    shut, opened = (f"Yard\nA wall runs north. The gate is {state}." for state in ("shut", "open"))
    assert view_of(shut, "").place == view_of(opened + "\nA key lies here.", "").place
    assert view_of(shut, "").place != view_of("Yard\nA wall runs south.", "").place


def test_loops_are_dropped_unless_they_changed_the_world_or_the_score():
    def trajectory(*steps):
        episode = Episode("A", "")
        for look, change, reward in steps:
            before = episode.view
            episode.see(look, "")
            episode.extend(transition_of(before, 0, episode.view, reward), change, 0.5)
        return len(episode.trajectory), episode.totals[-1][1:]

    assert trajectory(("B", 0, 0), ("C", 0, 0), ("B", 0, 0), ("A", 0, 0)) == (0, (0, 1))
    assert trajectory(("B", 0, 0), ("B\n.open", 7, 0), ("A", 0, 0))[0] == 3
    assert trajectory(("B", 0, 0), ("B\n.open", 7, 0), ("B", 7, 0), ("A", 0, 0))[0] == 0
    assert trajectory(("B", 0, 8), ("A", 0, 0)) == (2, (4, 0.25))
    assert trajectory(("A", 0, -5))[0] == 1


def test_the_map_goes_round_a_deadly_shortcut():
    model, start, goal = model_of("ABCD", "AD"), *(view_of(p, "").place for p in "AD")
    assert model.paths_from(start)[goal][1] == walk("AD")
    model.record_try(move("A", "D"), died=True)
    model.rebuild_map()
    assert model.paths_from(start)[goal][1] == walk("ABCD")


def test_shortening_keeps_every_reward_and_finds_the_shortest_way():
    mutator, rng = mutator_of("ABCDE", "AC", "CE", "EFG", "EG"), np.random.default_rng(0)
    plan = (*walk("ABCD"), move("D", "E", 5), *walk("EFG"))
    for _ in range(50):
        plan = mutator.shorten(plan, rng)
    assert plan == (*walk("ACD"), move("D", "E", 5), *walk("EG"))


def test_a_trajectory_is_spliced_before_the_reward_that_is_lacking():
    mutator, rng = mutator_of("XB", "ABCBD"), np.random.default_rng(0)
    plan, start = (move("A", "B"), move("B", "C", 5), *walk("CBD")), view_of("X", "").place

    def share_with_reward(uncollected):
        rests = [mutator.splice(plan, start, uncollected, rng) for _ in range(200)]
        assert all(rest[0] == move("X", "B") and rest[-1] == plan[-1] for rest in rests)
        return np.mean([plan[1] in rest for rest in rests])

    assert share_with_reward([plan[1]]) > 0.75 > 0.5 > share_with_reward([])


def test_a_trajectory_that_keeps_failing_loses_its_cell():
    archive, lucky, sure = (
        Archive(WorldModel(DEFAULTS), DEFAULTS),
        [move("A", "C", 10)],
        [*walk("AB"), move("B", "C", 10)],
    )
    assert archive.add([(1, 0)], lucky, 29.9, 0)
    assert not archive.add([(1, 0)], sure, 29.8, 0)
    assert archive.best().trajectory == tuple(lucky)
    archive.record_return((1, 0), tuple(lucky), arrived=False)
    archive.add([(1, 0)], sure, 29.8, 0)
    assert archive.best().trajectory == tuple(sure)


def test_a_failed_first_return_falls_back_on_the_steps_that_seemed_to_do_nothing():
    archive, cut = Archive(WorldModel(DEFAULTS), DEFAULTS), walk("AB")
    uncut = (interaction("A", 7), *cut)
    archive.add([(1, 0), (2, 0)], list(cut), 20, 0, uncut)
    for cell, arrivals in (((1, 0), [False]), ((2, 0), [True, False])):
        for arrived in arrivals:
            archive.record_return(cell, cut, arrived)
    assert [entry.trajectory for entry in archive.entries.values()] == [uncut, cut]


def test_a_cell_has_fewer_visits_the_more_seldom_its_item_was_carried():
    model = WorldModel(dataclasses.replace(DEFAULTS, frontier_item_novelty=0.5))
    bag, lamp = (view := view_of(HALL, "a bag, a lamp")).items
    model.record_view(view)
    for visit in range(99):
        model.record_visit(view.place, [bag, lamp] if visit < 4 else [bag])
    visits = [model.visits_to(view.place, line) for line in (0, bag, lamp)]
    assert visits == pytest.approx([99, 99 * 0.99**0.5, 99 * 0.2])


def test_evaluation_prefers_a_sure_trajectory_to_a_richer_lucky_one():
    for seed in range(10):
        candidates, rng = Candidates(DEFAULTS), np.random.default_rng(seed)
        sure, lucky = (move("A", "B", 60),), (move("A", "C", 100),)
        for trial in range(200):
            plan = candidates.next_trial(sure if trial < 100 else lucky)
            candidates.record(plan, {sure: 60, lucky: 100 * (rng.random() < 0.3), (): 0}[plan])
        assert candidates.best.trajectory == sure


def test_a_listing_sentence_gives_a_line_for_each_thing_not_for_each_way_to_list_them():
    things = ["a rope", "a brass lamp", "an egg", "a key"]
    lists = [chosen for n in (2, 3, 4) for chosen in itertools.permutations(things, n)]
    for form in ("Below you can see: {}, and {}.", "You can also see {} and {} here."):
        looks = (f"{HALL}\n" + form.format(", ".join(rest), last) for *rest, last in lists)
        views = [view_of(look, "") for look in looks]
        assert len({view.look for view in views}) == len(lists)
        assert len({line for view in views for line in view.lines}) == 2 + len(things)


def test_empty_hands_are_no_item():
    assert view_of(HALL, BARE).items == view_of(HALL, "You are carrying nothing.").items == ()
    assert len(view_of(HALL, "You are carrying a key, a rope, and an egg.").items) == 3
