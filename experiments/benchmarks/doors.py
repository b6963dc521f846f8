"""What users call besides `train`, in a process with JAX's default settings."""

import functools
import itertools
import tempfile
import timeit
from pathlib import Path

import gymnasium
import numpy as np
from baselines.noise import Noise
from measuring import python, row, spread

import ae_jax

_SIZES = (6, 4), (500, 100), (8000, 100), (6, 2000)  # actions and features


def microseconds(call):
    call()  # compiles
    count, seconds = timeit.Timer(call).autorange()
    return 1e6 * seconds / count


def _stepper(envs, actions, shape):
    """Takes random steps. A single environment goes on past its episode's end, as `Noise` may."""
    envs.reset()
    drawn = itertools.cycle(np.random.default_rng(0).integers(actions, size=(1000, *shape)))
    return lambda: envs.step(next(drawn))


def wrappers(repeats):
    """Over a run's first few thousand steps, in which the mask learns most often."""
    from stable_baselines3.common.vec_env import DummyVecEnv

    from ae_jax.gym import LearnedMask, VecLearnedMask, VectorLearnedMask

    row("µs that a wrapper adds to a step", *(f"{a:,} × {f:,}" for a, f in _SIZES), header=True)
    kinds = [(LearnedMask, lambda makers: makers[0](), ())]
    kinds += [(VecLearnedMask, DummyVecEnv, (8,))]
    kinds += [(VectorLearnedMask, gymnasium.vector.SyncVectorEnv, (n,)) for n in (8, 256)]
    for wrapper, gather, shape in kinds:
        copies, cells = int(np.prod(shape)), []
        for actions, features in _SIZES:
            makers = [functools.partial(Noise, actions, features)] * copies
            bare = _stepper(gather(makers), actions, shape)
            wrapped = _stepper(wrapper(gather(makers)), actions, shape)
            added = [(microseconds(wrapped) - microseconds(bare)) / copies for _ in range(repeats)]
            cells.append(spread(added))
        row(f"`{wrapper.__name__}`, {copies}", *cells)


def policies(repeats):
    """A loaded DQN's `act`, against Stable-Baselines3's `predict` with the same layers."""
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    row("µs a call", "batch", "`predict`", "`vanilla`", "`ae`", header=True)
    for actions, features in _SIZES[::2]:
        make = functools.partial(Noise, actions, features)
        peer = stable_baselines3.DQN("MlpPolicy", make(), buffer_size=1, device="cpu")
        with tempfile.TemporaryDirectory() as out:
            run = ae_jax.train(out, make, steps=640)
            calls = [functools.partial(peer.predict, deterministic=True)]
            calls += [run.policy(agent).act for agent in ("vanilla", "ae")]
        for batch in (), (256,):
            seen = np.random.default_rng(0).random((*batch, features), np.float32)
            bound = [functools.partial(call, seen) for call in calls]
            times = zip(*([microseconds(c) for c in bound] for _ in range(repeats)), strict=True)
            row(f"{actions:,} × {features:,}", int(np.prod(batch)), *map(spread, times))


def commands(repeats):
    """Whole commands on short runs, with their start-up and a filled compilation cache."""
    names = "eval", "play", "report"
    row("seconds", *(f"`{name}`" for name in names), header=True)
    for run in (
        "--task=grid --steps=100000",
        "--task=demo --steps=2000",  # an Inform game
        "--task=zork --actions=a4 --steps=2000",
        "--task=zork --agents=frontier --actions=templates --steps=5000",
    ):
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "run")
            python("-m", "ae_jax", "train", f"--out={out}", *run.split())
            runs = [[python("-m", "ae_jax", n, out) for _ in range(repeats + 1)] for n in names]
        row(f"`{run}`", *(spread([one.seconds for one in some[1:]]) for some in runs))
