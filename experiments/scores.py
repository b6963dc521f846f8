"""Sums up `ae-jax eval`: each seed's mean score, and their median with a 95% bootstrap interval.

Usage: ae-jax eval RUN_FOLDER --episodes=100 | python experiments/scores.py
"""

import collections
import csv
import sys
from pathlib import Path

import numpy as np

from ae_jax.report.stats import median

if __name__ == "__main__":
    scores = collections.defaultdict(lambda: collections.defaultdict(list))
    for row in csv.DictReader(sys.stdin):
        score = row.pop("score")
        agent, seed, _, _, _, *swept = row.values()
        scores[" ".join([agent, *(Path(value).name for value in swept)])][seed].append(float(score))
    print("| run | median | each seed | episodes |\n| --- | --- | --- | --- |")
    for run, seeds in scores.items():
        means = np.mean(list(seeds.values()), axis=1)
        middle = "{:.1f} [{:.1f}, {:.1f}]".format(*median(means))
        each = ", ".join(f"{mean:.1f}" for mean in means)
        print(f"| {run} | {middle} | {each} | {len(next(iter(seeds.values())))} |")
