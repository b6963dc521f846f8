import jax
import numpy as np
import pytest

from ae_jax.agents.q_learning import QLearning
from ae_jax.agents.q_learning import algorithm as tabular
from ae_jax.core.bits import scramble
from ae_jax.core.jobs import Job
from ae_jax.envs import grid as world
from ae_jax.envs import grid_optimum as optimum
from ae_jax.loops.knobs import knobs_of, streams
from ae_jax.runs.values import resolve

SIZE, CATEGORIES = 5, 2


def job(agent="ae", seed=0, **settings):
    shape = {"grid_size": SIZE, "categories": CATEGORIES, "horizon": 12}
    return Job("cell", resolve(shape | settings), agent, seed)


def trained(jobs, steps):
    learner = QLearning("ae").build(jobs, print)
    while learner.step < steps:
        learner.train(steps)
    return learner


def plain_q_learning(one, category, steps):
    """The method as written down, in float64, on the learner's random bits."""
    s, actions, moves = one.settings, 4 * CATEGORIES, world.moves(SIZE)
    chunks = [streams(knobs_of(one), n) for n in range(steps // tabular.CHUNK + 1)]
    index = np.arange(tabular.CHUNK)[:, None]
    bits = np.concatenate([scramble(starts, jax.numpy.array(index)) for starts in chunks])
    noise = np.asarray(scramble(bits[:, :1], jax.numpy.arange(actions))) >> 8
    uniform = (bits >> 8) / 2**24
    q, tries, refusals = np.zeros((3, SIZE**2, actions))

    def admissible(cell):
        if one.agent != "ae":
            return (np.arange(actions) // 4 == category[cell]) | (one.agent == "vanilla")
        beta, gram = s.beta, s.ridge + tries
        if beta == "theory":
            log_term = np.log(gram / s.ridge).sum(0) / 2 - np.log(s.delta / actions)
            beta = (s.noise_bound * np.sqrt(2 * log_term) + np.sqrt(s.ridge) * s.weight_bound) ** 2
        mask = refusals[cell] / gram[cell] - np.sqrt(beta / gram[cell]) <= s.threshold
        return mask if mask.any() else ~mask

    cell, age = world.start_cell(SIZE), 0
    for t in range(steps):
        values = noise[t] if uniform[t, 0] < s.epsilon else q[cell]
        action = np.where(admissible(cell), values, -np.inf).argmax()
        fits = action // 4 == category[cell]
        after = moves[
            cell, action % 4 if uniform[t, 1] < (0.75 if fits else 0.5) else bits[t, 1] % 4
        ]
        future = 0 if after == world.GOAL else q[after][admissible(after)].max()
        tries[cell, action] += 1
        refusals[cell, action] += (not fits) != (uniform[t, 2] < s.signal_noise)
        step_size = s.learning_rate / tries[cell, action] ** s.step_decay
        q[cell, action] += step_size * (-1 + s.discount * future - q[cell, action])
        cell, age = after, age + 1
        if cell == world.GOAL or age == s.horizon:  # the time limit is no terminal state
            cell, age = world.start_cell(SIZE), 0
    return q, tries, refusals


def test_a_batch_of_mixed_runs_equals_the_plain_form():
    # With ε = 1 no choice hangs on the rounding of Q, so long runs can be compared.
    jobs = [
        job(epsilon=1.0),
        job("vanilla", 1, epsilon=1.0, discount=0.9),
        job("oracle", 2, epsilon=1.0, step_decay=0.5),
        job("ae", 3, epsilon=1.0, signal_noise=0.2),
        job("ae", 4, epsilon=1.0, signal_noise=1.0, threshold=0.0, beta=0.01),
        job("ae", 5, epsilon=1.0, beta="theory", noise_bound=0.05, weight_bound=1.0),
        job("ae", 6, epsilon=1.0, signal_noise=0.5, threshold=0.0, beta=0.0),  # empties its masks
        job("ae", 7, epsilon=0.3, learning_rate=1.0),  # whole numbers: greedy steps are exact too
    ]
    for one, saved in zip(jobs, trained(jobs, 5000).snapshot(), strict=True):
        q, tries, refusals = plain_q_learning(one, saved["layout.category"], 5000)
        np.testing.assert_array_equal(saved["tables.tries"], tries)
        np.testing.assert_array_equal(saved["tables.refusals"], refusals)
        np.testing.assert_allclose(saved["tables.q"], q, atol=1e-4)


def test_a_run_is_the_same_beside_one_whose_bound_and_step_size_vary():
    alone = trained([job()], 5000)
    beside = trained([job(), job(seed=1, beta="theory", step_decay=0.7)], 5000)
    assert alone._programs is not beside._programs
    np.testing.assert_equal(alone.snapshot()[0], beside.snapshot()[0])


def test_q_approaches_value_iteration_though_episodes_are_cut_short():
    one = job(horizon=6, epsilon=1.0, discount=0.8, learning_rate=1.0, step_decay=0.7)
    (saved,) = trained([one], 400_000).snapshot()
    centre = world.start_cell(SIZE)
    fitting = saved["tables.q"][centre].reshape(CATEGORIES, 4)[saved["layout.category"][centre]]
    np.testing.assert_allclose(fitting, optimum.action_values(SIZE, 200, 0.8)[centre], atol=0.05)


def test_measures():
    jobs = [job(agent, epsilon=0.5, horizon=25) for agent in ("ae", "vanilla", "oracle")]
    ae, vanilla, oracle = trained(jobs, 100_000).evaluate()
    assert (ae["admissible"], ae["invalid_eliminated"], ae["valid_eliminated"]) == (4, 1, 0)
    assert ae["refused"] == 24 * 4 * 4 / 100_000  # four tries of each invalid pair
    assert (vanilla["admissible"], vanilla["invalid_eliminated"], oracle["refused"]) == (8, 0, 0)
    assert ae["eval_success"] == 1
    assert ae["eval_return"] == pytest.approx(ae["optimal_return"], rel=0.2)


def test_the_accelerators_vmap_gives_the_same_tables(monkeypatch):
    jobs = [job(seed=seed, eval_episodes=11, learning_rate=1.0) for seed in range(3)]
    in_turn = trained(jobs, 3000)
    expected = in_turn.evaluate(), in_turn.snapshot()
    monkeypatch.setenv("AE_JAX_FORMS", "accelerator")
    monkeypatch.setattr("ae_jax.loops.compiled._programs", type(in_turn._programs))
    at_once = trained(jobs, 3000)
    np.testing.assert_equal((at_once.evaluate(), at_once.snapshot()), expected)


def test_counts_and_sums_keep_growing_past_float32():
    learner = QLearning("ae").build([job("vanilla", beta="theory")], print)
    (saved,) = learner.snapshot()
    saved["tables.tries"] += 2**25
    saved["tally.returns"] = np.float32(-(2**30))
    learner.restore(0, [saved])
    learner.train(5000)
    (saved,) = learner.snapshot()
    assert (saved["tables.tries"] - 2**25).sum() == 5000
    assert float(saved["tally.returns"]) + 2**30 == pytest.approx(-5000, abs=150)
