"""Stable-Baselines3's DQN, with our MLP's sizes and schedule. Prints steps a second.

Usage: python dqn_sb3.py ENV COPIES STEPS, where ENV is Gymnasium's id or ACTIONSxFEATURES.
"""

import sys
import time

import gymnasium
import torch
from noise import Noise
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv

UPDATE_EVERY, WARM_UP, EPSILON_STEPS = 16, 2000, 20_000


def make(name):
    return Noise(*map(int, name.split("x"))) if name[0].isdigit() else gymnasium.make(name)


def rate(name, copies, steps):
    torch.set_num_threads(1)  # its fastest setting for so small a network
    model = DQN(
        "MlpPolicy",
        DummyVecEnv([lambda: make(name)] * copies),  # with no Monitor
        buffer_size=100_000,
        learning_starts=500,
        batch_size=64,
        train_freq=max(1, UPDATE_EVERY // copies),
        gradient_steps=max(1, copies // UPDATE_EVERY),
        target_update_interval=400,
        exploration_fraction=EPSILON_STEPS / (WARM_UP + steps),
        exploration_final_eps=0.1,
        policy_kwargs={"net_arch": [64, 64]},
        device="cpu",
    )
    model.learn(WARM_UP)
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - began)


if __name__ == "__main__":
    print(rate(sys.argv[1], *map(int, sys.argv[2:])))
