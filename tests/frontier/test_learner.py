import numpy as np
import pytest

from ae_jax.games.actors import Actors, Outcome

from .support import opened, train


def test_it_finds_the_demos_shortest_win_by_playing_and_counts_every_step(monkeypatch):
    sent, submit = [], Actors.submit
    monkeypatch.setattr(Actors, "restore", None)
    monkeypatch.setattr(
        Actors, "probe", lambda _, slot, commands: np.ones(len(commands), bool).copy
    )
    monkeypatch.setattr(Actors, "submit", lambda *given: (sent.extend(given[2]), submit(*given)))
    with opened() as one:
        train(one, 30_000)
        assert len(sent) == 30_000
        assert one.play(3) == [[(119, 16, 35)] * 3]


@pytest.mark.parametrize("actions", ["demo", "templates"])
def test_a_restored_run_goes_on_exactly(actions):
    with opened(actions=actions) as first, opened(actions=actions) as second:
        train(first, 3000)
        second.restore(3000, [{k: v.copy() for k, v in first.snapshot()[0].items()}])
        for one in (first, second):
            train(one, 6000)
        np.testing.assert_equal(first.snapshot(), second.snapshot())


@pytest.mark.parametrize("actions", ["demo", "templates"])
@pytest.mark.parametrize("games", [1, 7])
def test_it_plays_just_its_steps_when_they_are_no_multiple_of_its_games(actions, games):
    with opened(actions=actions, games=games) as one:
        train(one, 152)
        assert one.step == one._tally["steps"] == 152


def test_elimination_spares_refusals():
    refused = {}
    for mask_in in ("both", "none"):
        with opened(mask_in=mask_in) as one:
            train(one, 4000)
            (row,) = one.evaluate()
            refused[mask_in] = row["refused"]
    assert refused["both"] < 0.75 * refused["none"]


@pytest.mark.parametrize("game_seed", [None, 12])
def test_it_passes_the_papers_score_in_zork(zork_path, game_seed):
    fixed = {"game_seed": game_seed} if game_seed else {}
    with opened(task="zork", story=zork_path, **fixed) as one:
        train(one, 100_000)
        scores = [score for score, *_ in one.play(10)[0]]
        assert np.mean(scores) > 39
        if game_seed:
            assert set(scores) == {one.player.search.returner.candidates.best.mean}


def test_after_its_trajectory_it_plays_nothing_that_has_harmed_it(faulty_path, tmp_path):
    (path := tmp_path / "commands.txt").write_text("crash\ncount\n")
    with opened(task="game", story=faulty_path, actions=path, games=1, refit_every=2) as one:
        train(one, 12)
        assert one.env.faults
        nowhere = Outcome("", "Nowhere", "", 0, 0.0, False, False, False, False)
        assert one.player.search.policy(nowhere).act(nowhere) == 1


@pytest.mark.parametrize("survived", [0, 1])
def test_a_fight_lost_at_the_second_blow_is_remembered_as_something_to_do(survived):
    look, rng = "Den\nIt is low.\nAn ogre bars the way.", np.random.default_rng(0)
    missed = Outcome("You miss.", look, "", 0, -1, False, False, False, False)
    killed = missed._replace(reply="The ogre kills you.", terminal=True)
    with opened() as one:
        episode = one.player.search.begin(missed, rng)
        one.player.search.returner.stop_following(episode)
        for outcome in [missed] * survived + [killed]:
            one.player.search.observe(episode, 7, outcome)
        effects = one.player.search.knowledge.model.effects.get(episode.view.place, {})
        assert [effect.step.action for effect in effects.values()] == [7] * survived
