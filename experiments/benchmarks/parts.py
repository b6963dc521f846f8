"""Measurements of single parts, in a process set up like a trainer. run.py starts them."""

import os

from ae_jax.core import dispatch
from ae_jax.runs import trainer

os.environ.update(trainer.environment())  # before JAX starts
dispatch.inline()

import contextlib
import csv
import sys
import tempfile
import time
import tracemalloc
import types
from pathlib import Path

import jax
import numpy as np
from measuring import BASELINES, megabytes, number, python, row

from ae_jax import agents
from ae_jax.core.jobs import Job
from ae_jax.runs import config, plan
from ae_jax.runs.values import resolve


def built(jobs):
    return agents.of(jobs[0]).build(jobs, print)


def seconds(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def synthetic_agent(settings, num_actions, num_states, steps):
    """Returns an agent whose replay holds random steps among states of made-up text."""
    from ae_jax.agents.dqn.host import DqnPlayer
    from ae_jax.core.transitions import Transitions
    from ae_jax.games.game import Outcome

    rng = np.random.default_rng(0)
    agent = DqnPlayer(
        Job("", settings, "ae", 0), types.SimpleNamespace(commands=range(num_actions))
    )
    ids = np.zeros(1, np.int32)
    for _ in range(num_states):
        text, held = (" ".join(map(str, rng.zipf(1.5, words) % 700)) for words in (25, 5))
        ids = agent.states.after(ids, [Outcome(text, text, held, 0, 0, False, False, False, False)])
    s_tm1, s_t = rng.integers(len(agent.states), size=(2, steps))
    refused = rng.random(steps) < 0.9
    actions = rng.integers(num_actions, size=steps)
    agent.store(Transitions(s_tm1, actions, np.zeros(steps), s_t, refused, np.zeros(steps, bool)))
    return agent


def update():
    """The learner alone, with learned embeddings of the preset's width: no game, no gensim."""
    row("learner alone", "updates/s", header=True)
    for preset, width in (("fast", 16), ("paper", 300)):
        for actions in (209, 1226):
            given = {"task": "egg", "preset": preset, "embeddings": "learned", "vocabulary": 1024}
            given |= {"embedding_size": width, "learn_after": 0, "refit_every": 10**9}
            settings = resolve(given)
            agent, rng = synthetic_agent(settings, actions, 30, 1000), np.random.default_rng(0)

            def hundred(agent=agent, rng=rng, every=settings.update_every):
                for step in range(20, 20 + 100 * every, 20):
                    agent.learn(step, step + 20, rng)

            hundred()
            row(f"`{preset}`, {actions:,} actions", number(100 / seconds(hundred)))


def refit():
    """A full replay at its worst: nearly every step is a distinct pair."""
    row("Zork `a4`, `fast`", "cost", header=True)
    settings = resolve({"task": "zork", "actions": "a4", "learn_after": 10**9, "refit_every": 1})
    rng = np.random.default_rng(0)
    synthetic_agent(settings, 1226, 200, 1000).learn(50, 100, rng)
    for steps in (100_000, 1_000_000):
        tracemalloc.start()
        agent = synthetic_agent(settings, 1226, steps // 10, steps)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        taken = seconds(lambda agent=agent: agent.learn(50, 100, rng))
        row(f"refit over {steps:,} steps among {steps // 10:,} states", f"{taken:.2f} s")
    row("that full replay with its states", megabytes(held))
    with contextlib.closing(built([Job("", settings, "ae", 0)])) as learner:
        learner.train(settings.games)
        learner.evaluate()
        row("an evaluation", f"{seconds(learner.evaluate):.2f} s")
        taken = seconds(lambda: learner.env.probe(0, learner.task.commands)())
        row("auditing one state", f"{taken:.3f} s")


def report():
    row("`ae-jax report`, 2 agents, 100 rows a run", "seconds", "peak memory", header=True)
    rng = np.random.default_rng(0)
    for seeds in (410, 4096):
        with tempfile.TemporaryDirectory() as folder:
            python("-m", "ae_jax", "train", "--steps=100", "--grid_size=5", f"--out={folder}")
            wide, _ = plan.make_plan({"steps": 100, "grid_size": 5, "seeds": seeds})
            config.write(Path(folder), wide, "none")
            with open(f"{folder}/metrics.csv", "r+", newline="") as file:
                sample = next(csv.DictReader(file))
                file.seek(0)
                table = csv.DictWriter(file, sample)
                table.writeheader()
                for job in wide.jobs():
                    run = sample | {"agent": job.agent, "seed": job.seed}
                    returns = enumerate(rng.normal(-50, 9, 100), 1)
                    table.writerows(run | {"step": n, "eval_return": r} for n, r in returns)
            measured = python("-m", "ae_jax", "report", folder)
        row(f"{seeds:,} seeds", f"{measured.seconds:.1f}", megabytes(measured.peak_bytes))


def curves(seeds=32):
    """Goals reached so far, as mean ± standard deviation over seeds, in each implementation."""
    sys.path.insert(0, str(BASELINES))
    import grid_plain_jax

    row("goals by step", "plain JAX", "numba", "ae-jax", header=True)
    learner = built([Job("", resolve({}), "ae", seed) for seed in range(seeds)])
    keys = jax.random.split(jax.random.key(0), seeds)
    for steps in (250_000, 500_000, 1_000_000):
        while learner.step < steps:
            learner.train(steps)
        plain = jax.lax.map(lambda key, steps=steps: grid_plain_jax.run(key, steps), keys)
        ours = [saved["tally.goals"] for saved in learner.snapshot()]
        numba = python(BASELINES / "grid_numba.py", seeds, steps, executable=sys.argv[2])
        goals = plain, list(map(float, numba.output.splitlines()[-2].split())), ours
        row(f"{steps:,}", *(f"{np.mean(g):,.0f} ± {np.std(g):,.0f}" for g in goals))


if __name__ == "__main__":
    {"update": update, "refit": refit, "report": report, "curves": curves}[sys.argv[1]]()
