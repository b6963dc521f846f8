"""Walks from the `paper` preset to `fast` on Egg a1, one group of settings at a time.

The networks are as narrow as `fast`'s throughout. Once the schedule is no longer the published one,
each agent gets the same search of step sizes on tuning seeds, and its best is run on others.
Usage: python walk.py OUT VECTORS [STAGE ...]
"""

import statistics
import sys
from pathlib import Path

import ae_jax
from ae_jax import agents
from ae_jax.runs.values import acting, resolve

AGENTS = ("ae", "vanilla")
TUNING, REPORT = {"first_seed": 100, "seeds": 2}, {"first_seed": 0, "seeds": 5}
STEP_SIZES = [3e-4, 1e-3, 3e-3]
GROUPS = {
    "narrow": "q_filters aen_filters",
    "schedule": "learn_after update_every batch target_every first_refit refit_every refit_growth "
    "epsilon epsilon_after epsilon_steps eval_every optimizer optimizer_epsilon learning_rate "
    "aen_learning_rate slowdown hidden dueling steps",
    "state": "description description_words inventory_words shows_score frames embeddings "
    "vocabulary",
    "bound": "threshold ridge",
    "replay": "priority",
    "aids": "unmasked_exploration valid_weight",
}
MASK_ONLY = ("bound", "aids")  # `vanilla` is as in the stage before


def stages(vectors):
    fast = vars(resolve({"task": "egg"}))
    settings = {"task": "egg", "preset": "paper", "embeddings": vectors, "steps": 200_000}
    for stage, names in GROUPS.items():
        settings = settings | {name: fast[name] for name in names.split()}
        yield stage, settings | {"eval_epsilon": 0.05}
    assert vars(resolve(settings)) == fast | {"preset": "paper"}, "a difference has no group"


def train(out, name, settings, **more):
    """Leaves out the settings that cannot act in this agent."""
    whole = resolve(settings, name=name)
    used = acting(agents.named(name, whole), whole)
    return ae_jax.train(out, agents=name, **{k: v for k, v in settings.items() if k in used} | more)


def best_step_size(out, agent, settings):
    """Returns the one with the highest mean return over its whole curves."""
    rows = train(out, agent, settings, learning_rate=STEP_SIZES, **TUNING).metrics
    return max(
        STEP_SIZES,
        key=lambda size: statistics.mean(
            r["eval_return"] for r in rows if r["learning_rate"] == size
        ),
    )


def main(out, vectors, *chosen):
    for stage, settings in stages(vectors):
        if chosen and stage not in chosen:
            continue
        for agent in AGENTS[:1] if stage in MASK_ONLY else AGENTS:
            folder, own = Path(out, stage, agent), settings
            if settings.get("optimizer") == "adam":
                size = best_step_size(folder.with_suffix(".search"), agent, settings)
                own = settings | {"learning_rate": size}
            train(folder, agent, own, **REPORT)


if __name__ == "__main__":
    main(*sys.argv[1:])
