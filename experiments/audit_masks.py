"""Holds trained masks against the truth, on states that training visited and on others.

Usage: python experiments/audit_masks.py RUN_FOLDER

The folder holds Zork runs. The truth is the signal that each command gets from a saved state. The
states come from fresh episodes on evaluation seeds, in two ways: the agent plays, as at the end of
its training; and Jericho's walkthrough is followed. Figures are medians over seeds.
Beside each mask stands a blind one, which keeps whatever worked anywhere in that run's training.
"""

import collections
import contextlib
import sys
from pathlib import Path

import numpy as np
from jericho import game_info

from ae_jax.agents.dqn.tables import BLANK
from ae_jax.core.jobs import EVALUATION_SEEDS
from ae_jax.report.stats import median
from ae_jax.runs import evaluation
from ae_jax.runs.activities import open_learner

STATES = 100  # of each kind, for each run
WALKTHROUGH_SEED = 12


def start(learner, seed):
    return learner.player.states.after(np.array([BLANK]), learner.reset([0], np.array([seed])))


def played(learner, rng):
    """Yields states of the agent's own episodes, while slot 0 stands in them."""
    for _ in range(60):
        ids = start(learner, rng.integers(*EVALUATION_SEEDS))
        for _ in range(learner._settings.horizon):
            if rng.random() < 0.2:
                yield ids
            learner.player._ids[:1] = ids
            (action,) = learner.player.act(slice(0, 1), learner.step, rng)
            outcomes = learner.env.step([0], [learner.task.commands[action]])
            ids = learner.player.states.after(ids, outcomes)
            if outcomes[0].terminal or outcomes[0].fault:
                break


def walked(learner, rng):
    """Yields states along the walkthrough."""
    commands = game_info.zork1["walkthrough"].lower().split("/")
    ids = start(learner, WALKTHROUGH_SEED)
    chosen = rng.permutation(len(commands) - 1)[:STATES]
    for step, command in enumerate(commands[:-1]):
        ids = learner.player.states.after(ids, learner.env.step([0], [command]))
        if step in chosen:
            yield ids


def audit(learner, rng):
    """Returns the measures for each kind of state and mask."""
    steps, commands = learner.player.replay.steps, learner.task.commands
    visited = set(steps.s_tm1.tolist())
    ever_worked = np.isin(range(len(commands)), steps.a_tm1[~steps.refused])
    samples = collections.defaultdict(list)

    def take(kind, ids):
        if len(samples[kind]) < STATES:
            samples[kind].append(
                (learner.player.eliminator(ids)[0], learner.env.probe(0, commands)())
            )

    for ids in played(learner, rng):
        if ids[0] not in visited:
            take("unvisited, own play", ids)
        elif rng.random() < 0.25:  # these are many, so the sample spreads over more episodes
            take("visited", ids)
        if sum(map(len, samples.values())) == 2 * STATES:
            break
    for ids in walked(learner, rng):
        if ids[0] not in visited:
            take("unvisited, walkthrough", ids)
    measures = {}
    for kind, pairs in samples.items():
        learned, invalid = map(np.array, zip(*pairs, strict=True))
        for name, kept in (("learned", learned), ("blind", ever_worked)):
            gone = np.broadcast_to(~kept, invalid.shape)
            groups = invalid, ~invalid, invalid & ever_worked
            measures[kind, name] = [100 * gone[group].mean() for group in groups]
    return measures


def main(folder):
    results = collections.defaultdict(list)
    for job, step in evaluation.trained_jobs(folder, evaluation.open_plan(folder)).items():
        with contextlib.closing(open_learner(folder, [job], step)) as learner:
            measures = audit(learner, np.random.default_rng(job.seed))
        for (kind, mask), values in measures.items():
            results[kind, job.agent, mask].append(values)
    print("| states | run | mask | invalid eliminated | valid eliminated | of the ever-valid |")
    print("| --- " * 6 + "|")
    for key, seeds in sorted(results.items(), key=lambda item: item[0][0], reverse=True):
        cells = map("{:.1f}% [{:.1f}, {:.1f}]".format, *median(np.array(seeds)), strict=True)
        print("| " + " | ".join([*key, *cells]) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
