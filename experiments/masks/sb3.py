"""Trains sb3-contrib's MaskablePPO with no mask, the learned mask and the true one.

Usage: python sb3.py OUT [ENVIRONMENT ...] [--first_seed=5] [--seeds=5]. It skips finished runs.
Taxi and InvalidActionEnv were published with --first_seed=10.
"""

import json
import time
from pathlib import Path

import gymnasium
import minigrid  # noqa: F401  (registers DoorKey)
import numpy as np
import torch
from absl import app, flags
from craft import Craft
from sb3_contrib import MaskablePPO
from sb3_contrib.common.envs import InvalidActionEnvDiscrete
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from ae_jax.gym import VecLearnedMask, nothing_changed

FIRST_SEED = flags.DEFINE_integer("first_seed", 5, "The first seed.")
SEEDS = flags.DEFINE_integer("seeds", 5, "Number of seeds.")
MASKS = flags.DEFINE_list("masks", "none,learned,true", "The masks to train.")
COPIES, WINDOWS = 8, 20
PPO = {"n_steps": 128, "batch_size": 256, "n_epochs": 4, "ent_coef": 0.01}  # as in `--learner=ppo`


class Taxi(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("Taxi-v4"))

    def action_masks(self):
        return self.unwrapped.action_mask(self.unwrapped.s).astype(bool)


class DoorKey(gymnasium.ObservationWrapper):
    """Shows the view and the direction. An action is valid if it changes the world."""

    def __init__(self):
        super().__init__(gymnasium.make("MiniGrid-DoorKey-5x5-v0"))
        shown = {"image": (7, 7, 3), "direction": (4,)}
        self.observation_space = gymnasium.spaces.Dict(
            {name: gymnasium.spaces.Box(0, 1, shape) for name, shape in shown.items()}
        )

    def observation(self, seen):
        image, direction = seen["image"] / 10, np.eye(4)[seen["direction"]]
        return {"image": np.float32(image), "direction": np.float32(direction)}

    def action_masks(self):
        game = self.unwrapped
        ahead, held = game.grid.get(*game.front_pos), game.carrying is not None
        moves = ahead is None or ahead.can_overlap()
        takes = not held and ahead is not None and ahead.can_pickup()
        toggles = getattr(ahead, "type", "") == "door" and (held or not ahead.is_locked)
        return np.array([True, True, moves, takes, held and ahead is None, toggles, False])


class Hidden(gymnasium.Wrapper):
    """sb3-contrib's test: 30 of 40 actions are invalid, and the observation does not say which."""

    def __init__(self):
        super().__init__(InvalidActionEnvDiscrete(40, n_invalid_actions=30))

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.action_space.seed(seed)
        return super().reset(seed=seed, options=options)

    def step(self, action):
        info = {"signal": action in self.env.invalid_actions}
        return *self.env.step(action)[:4], info

    def action_masks(self):
        return self.env.action_masks()


# The environment, its signal, and the budget and step size that were chosen with the true mask
ENVIRONMENTS = {
    "Craft": (Craft, {}, 40_960, 1e-3),
    "Taxi": (Taxi, {"signal": nothing_changed}, 102_400, 3e-3),
    "DoorKey": (DoorKey, {"signal": nothing_changed}, 20_480, 1e-3),
    "InvalidActionEnv": (Hidden, {}, 20_480, 3e-3),
}


class Returns(BaseCallback):
    def __init__(self):
        super().__init__()
        self.episodes = []

    def _on_step(self):
        ended = (info["episode"] for info in self.locals["infos"] if "episode" in info)
        self.episodes += [(self.num_timesteps, float(episode["r"])) for episode in ended]
        return True


def train(name, mask, seed, ppo=PPO, steps=None):
    make, signal, budget, learning_rate = ENVIRONMENTS[name]
    ppo = {"learning_rate": learning_rate} | ppo if ppo else {}
    steps, returns, began = steps or budget, Returns(), time.perf_counter()
    envs = DummyVecEnv([make] * COPIES)
    envs = VecMonitor(VecLearnedMask(envs, seed=seed, **signal) if mask == "learned" else envs)
    policy = "MultiInputPolicy" if name == "DoorKey" else "MlpPolicy"
    model = MaskablePPO(policy, envs, seed=seed, device="cpu", **ppo)
    model.learn(steps, returns, use_masking=mask != "none")
    ends, values = np.array(returns.episodes).T
    windows = (ends - 1) * WINDOWS // steps
    curve = [[steps * (w + 1) // WINDOWS, values[windows == w].mean()] for w in np.unique(windows)]
    return {"curve": curve, "seconds": time.perf_counter() - began}


def main(argv):
    torch.set_num_threads(1)
    out, *names = argv[1:]
    for name in names or ENVIRONMENTS:
        for seed in range(FIRST_SEED.value, FIRST_SEED.value + SEEDS.value):
            for mask in MASKS.value:
                if not (path := Path(out, name, f"{mask}-{seed}.json")).exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(json.dumps(train(name, mask, seed)))


if __name__ == "__main__":
    app.run(main)
