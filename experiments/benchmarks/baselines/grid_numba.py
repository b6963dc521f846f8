"""Baseline: the same AE Q-learning as a compiled scalar loop, one seed per core.

Usage: python grid_numba.py SEEDS STEPS. Prints each seed's goals, then steps per second.
NUMBA_NUM_THREADS=1 gives the one-core figure.
"""

import sys
import time

import numba
import numpy as np
from grid_setup import ALPHA, BETA, CATEGORIES, EPSILON, HORIZON, RIDGE, THRESHOLD, moves

ACTIONS = 4 * CATEGORIES


@numba.njit
def greedy(q: np.ndarray, allowed: np.ndarray) -> int:
    best, value = 0, -np.inf
    for action in range(ACTIONS):
        if allowed[action] and q[action] > value:
            best, value = action, q[action]
    return best


@numba.njit(parallel=True)
def sweep(next_cell: np.ndarray, start: int, seeds: int, steps: int) -> np.ndarray:
    """Returns the number of episodes that reached the goal, per seed."""
    wins = np.zeros(seeds)
    shape = (len(next_cell), ACTIONS)
    for seed in numba.prange(seeds):
        np.random.seed(seed)
        category = np.random.randint(0, CATEGORIES, len(next_cell))
        q, visits = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        signals, allowed = np.zeros(shape, np.float32), np.ones(shape, np.bool_)
        cell, age = start, 0
        for _ in range(steps):
            if np.random.random() < EPSILON:
                action = np.random.randint(ACTIONS)
                while not allowed[cell, action]:
                    action = np.random.randint(ACTIONS)
            else:
                action = greedy(q[cell], allowed[cell])
            fits = action // 4 == category[cell]
            obeys = np.random.random() < (0.75 if fits else 0.5)
            after = next_cell[cell, action % 4 if obeys else np.random.randint(4)]
            visits[cell, action] += 1
            signals[cell, action] += 1 - fits
            weight = RIDGE + visits[cell, action]
            lower = signals[cell, action] / weight - np.sqrt(BETA / weight)
            allowed[cell, action] = lower <= THRESHOLD
            best = 0.0 if after == 0 else q[after, greedy(q[after], allowed[after])]
            q[cell, action] += ALPHA * (best - 1.0 - q[cell, action])
            wins[seed] += after == 0
            cell, age = (start, 0) if after == 0 or age + 1 == HORIZON else (after, age + 1)
    return wins


if __name__ == "__main__":
    seeds, steps = int(sys.argv[1]), int(sys.argv[2])
    table, start = moves()
    sweep(table, start, 1, 1)
    began = time.perf_counter()
    goals = sweep(table, start, seeds, steps)
    seconds = time.perf_counter() - began
    print(*goals)
    print(round(seeds * steps / seconds))
