"""Against other people's libraries, with equal networks, batches and updates a step."""

import os

import gymnasium
import numpy as np
from baselines.noise import Noise
from measuring import baseline, our_rate, row, spread

_COLUMNS = "work", "peer", "its rate", "`vanilla`", "ratio", "`ae`", "ratio"
# copies, actions and features: small, wide in each way, and many copies
_SHAPES = (1, 6, 4), (16, 500, 100), (16, 8000, 100), (16, 6, 2000), (256, 6, 4)


def compare(work, peer, repeats, theirs, ours):
    rounds = [(theirs(), ours("vanilla"), ours("ae")) for _ in range(repeats)]
    peers, *agents = zip(*rounds, strict=True)
    cells = [(spread(rates), spread(np.divide(rates, peers).tolist(), "×")) for rates in agents]
    row(work, peer, spread(peers), *cells[0], *cells[1])


def _against_sb3(work, repeats, make, name, copies, steps, **settings):
    same = {"games": copies, "priority": 0, "dueling": False} | settings
    compare(
        work,
        "Stable-Baselines3",
        repeats,
        lambda: baseline("dqn_sb3", name, copies, steps),
        lambda agent: our_rate(agent, make, steps, **same),
    )


def _falls(step):
    return step.terminated


def gym(repeats):
    row(*_COLUMNS, header=True)
    name, work = "CartPole-v1", "DQN, Gymnasium's CartPole, 16 copies"
    _against_sb3(work, repeats, lambda: gymnasium.make(name), name, 16, 64_000, signal=_falls)


def shapes(repeats):
    row(*_COLUMNS, header=True)
    for copies, *sizes in _SHAPES:
        work = f"DQN, {sizes[0]:,} actions × {sizes[1]:,} features, copies: {copies}"
        name, steps = "x".join(map(str, sizes)), 12_800 if copies < 256 else 51_200
        _against_sb3(work, repeats, lambda sizes=sizes: Noise(*sizes), name, copies, steps)


def _cartpole():
    import gymnax

    return gymnax.make("CartPole-v1")[0]


def _against_rejax(repeats, learner, seeds, steps, **settings):
    compare(
        f"{learner.upper()} in `jit`, gymnax's CartPole, {seeds} seeds",
        "rejax",
        repeats,
        lambda: baseline("cartpole_rejax", learner, seeds, steps // 4),
        lambda agent: our_rate(
            agent, _cartpole, steps, seeds, learner=learner, signal=_falls, **settings
        ),
    )


def jit(repeats):
    """On one core: with more, we would start a trainer on each, and rejax would hardly gain."""
    row(*_COLUMNS, header=True)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    for seeds, share in (2, 1), (16, 4):
        _against_rejax(repeats, "dqn", seeds, 64_000 // share, dueling=False)
        _against_rejax(repeats, "ppo", seeds, 409_600 // share)
    os.sched_setaffinity(0, cores)
