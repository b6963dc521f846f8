"""Tests Proposition 1 on the runs of proposition.toml, and again with dense features.

Usage: python check.py OUT_FOLDER [--seeds=N]. Writes table.csv, curves.csv and the plot.
"""

import csv
import os
from pathlib import Path

from ae_jax.runs import trainer

os.environ.update(trainer.environment())  # before JAX starts

import jax
import jax.numpy as jnp
import numpy as np
from absl import app, flags
from matplotlib.figure import Figure
from scipy.stats import binomtest

from ae_jax import elimination
from ae_jax.agents.q_learning import algorithm as tabular
from ae_jax.envs import grid as world
from ae_jax.envs import grid_optimum as optimum
from ae_jax.loops import lanes
from ae_jax.loops.knobs import knobs_of
from ae_jax.runs import plan

SEEDS = flags.DEFINE_integer("seeds", None, "Fewer seeds than the sweep file's, for a quick try.")
LOOKS = 10
DENSE_STEPS, DENSE_STATES, DENSE_ACTIONS, DENSE_WIDTH = 2000, 25, 4, 5


def verdict(valid, invalid, ever_eliminated, eliminated, tries, beta, knobs):
    """One seed's outcome. The arrays are [states, actions], and beta is the final one."""
    bound = 4 * beta / (1 - knobs.signal_noise - knobs.threshold) ** 2 + 1
    return {
        "lost_valid": (ever_eliminated & valid).any(),
        "tries_over_bound": jnp.where(invalid, tries / bound, 0).max(),
        "invalid_eliminated": (eliminated & invalid).sum() / invalid.sum(),
    }


def one_hot_run(settings, knobs):
    grid = world.Grid(settings.grid_size, settings.categories)
    state = tabular.init(tabular.Setup(grid), knobs)
    fits = grid.valid(state.layout)
    playable = (jnp.arange(grid.num_states) != world.GOAL)[:, None]
    q_star = optimum.action_values(settings.grid_size, 500, settings.discount)

    def step(t, carry):
        state = tabular.train(tabular.Setup(grid), knobs, carry[0], t, t + 1)
        return state, carry[1] | (state.tables.evidence > state.tables.radius)

    def look(carry, start):
        state, ever = jax.lax.fori_loop(start, start + settings.steps // LOOKS, step, carry)
        q, evidence, tries, _, radius, *_ = state.tables
        pairs = fits & playable, ~fits & playable
        seen = verdict(*pairs, ever, evidence > radius, tries, radius**2, knobs)
        errors = jnp.abs(q - jnp.tile(q_star, settings.categories))
        return (state, ever), seen | {"q_distance": jnp.where(pairs[0], errors, 0).max()}

    starts = jnp.arange(LOOKS) * (settings.steps // LOOKS)
    return jax.lax.scan(look, (state, jnp.zeros_like(fits)), starts)[1]


def dense_run(settings, knobs):
    """A state is one of two kinds plus three nuisance features, all turned by a random rotation."""
    world_key, turn_key, play_key = jax.random.split(jax.random.key(knobs.seed), 3)
    kinds = jax.nn.one_hot(jnp.arange(DENSE_STATES) % 2, 2)
    nuisance = jax.random.uniform(world_key, (DENSE_STATES, DENSE_WIDTH - 2), minval=-1)
    xs = jnp.hstack([kinds, nuisance]) @ jax.random.orthogonal(turn_key, DENSE_WIDTH)
    fits = jnp.arange(DENSE_STATES)[:, None] % 2 == jnp.arange(DENSE_ACTIONS) % 2
    means = jnp.where(fits, knobs.signal_noise, 1 - knobs.signal_noise)  # exactly linear in xs
    true_s = jnp.hypot(knobs.signal_noise, 1 - knobs.signal_noise)

    def judge(bandit):
        beta = elimination.theoretical_beta(bandit, knobs.noise_bound, true_s, knobs.delta)
        frozen = elimination.freeze(bandit)
        estimate, width = jax.vmap(lambda x: elimination.bounds(frozen, x, beta))(xs)
        return estimate - width > knobs.threshold, beta

    def step(carry, draw):
        bandit, eliminated, ever, tries = carry
        state = (draw[0] * DENSE_STATES).astype(int)
        action = elimination.masked_greedy(draw[2:], ~eliminated[state])
        signal = draw[1] < means[state, action]
        bandit = elimination.update(bandit, xs[state][None], action[None], signal[None])
        eliminated = judge(bandit)[0]
        return (bandit, eliminated, ever | eliminated, tries.at[state, action].add(1)), None

    def look(carry, draws):
        carry = bandit, eliminated, ever, tries = jax.lax.scan(step, carry, draws)[0]
        return carry, verdict(fits, ~fits, ever, eliminated, tries, judge(bandit)[1], knobs)

    bandit, none = elimination.init(DENSE_ACTIONS, DENSE_WIDTH, knobs.ridge), jnp.zeros_like(fits)
    draws = jax.random.uniform(play_key, (LOOKS, DENSE_STEPS // LOOKS, 2 + DENSE_ACTIONS))
    return jax.lax.scan(look, (bandit, none, none, none.astype(int)), draws)[1]


def measure(sweep):
    """Yields the features, the noise, the steps of each look, and results [seeds, looks]."""
    first = next(iter(sweep.cells.values())).settings
    programs = {
        "one-hot": (first.steps, jax.jit(lambda k: lanes.each(lambda k: one_hot_run(first, k), k))),
        "dense": (DENSE_STEPS, jax.jit(jax.vmap(lambda k: dense_run(first, k)))),
    }
    for features, (steps, program) in programs.items():
        for name, cell in sweep.cells.items():
            knobs = [knobs_of(job) for job in sweep.jobs() if job.cell == name]
            results = jax.device_get(program(jax.tree.map(lambda *x: np.stack(x), *knobs)))
            yield features, cell.settings, np.arange(1, LOOKS + 1) * steps // LOOKS, results


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0], lineterminator="\n")
        table.writeheader()
        table.writerows(
            {k: f"{v:.4g}" if isinstance(v, np.floating) else v for k, v in row.items()}
            for row in rows
        )


def plot(curves, out):
    panels = (
        ("one-hot", "invalid_eliminated", "share of invalid pairs eliminated"),
        ("dense", "invalid_eliminated", "share of invalid pairs eliminated"),
        ("one-hot", "q_distance", "largest |Q − Q*| on valid pairs"),
    )
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for axes, (features, name, label) in zip(figure.subplots(1, 3), panels, strict=True):
        noises = sorted({row["noise"] for row in curves})
        for noise, style in zip(noises, ("-", "--", ":"), strict=True):
            rows = [
                (row["step"], row["mean"], row["low"], row["high"])
                for row in curves
                if (row["features"], row["noise"], row["measure"]) == (features, noise, name)
            ]
            step, mean, low, high = zip(*rows, strict=True)
            axes.plot(step, mean, style, color="#0072B2", label=f"ae, noise {noise:g}")
            axes.fill_between(step, low, high, color="#0072B2", alpha=0.12, linewidth=0)
        axes.set(title=f"{features} features", xlabel="environment steps", ylabel=label)
        axes.set_ylim(bottom=0)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, title="mean; band: 95% of seeds")
    figure.savefig(out / "curves.png", dpi=130)
    figure.savefig(out / "curves.pdf", metadata={"CreationDate": None})


def main(argv):
    given = plan.read_sweep(Path(__file__).with_name("proposition.toml"))
    sweep, _ = plan.make_plan(given | {"seeds": SEEDS.value or given["seeds"]})
    table, curves = [], []
    for features, settings, steps, results in measure(sweep):
        case = {"features": features, "noise": settings.signal_noise}
        lost = results.pop("lost_valid")[:, -1]
        table.append(
            case
            | {
                "seeds": len(lost),
                "delta": settings.delta,
                "lost_valid": lost.mean(),
                "lost_valid_at_most": np.float64(
                    binomtest(lost.sum(), len(lost)).proportion_ci()[1]
                ),
                "tries_over_bound": results.pop("tries_over_bound").max(),
                "invalid_eliminated": results["invalid_eliminated"][:, -1].mean(),
            }
        )
        for name, values in results.items():
            bands = zip(steps, values.mean(0), *np.quantile(values, [0.025, 0.975], 0), strict=True)
            curves += [
                case | {"measure": name, "step": step, "mean": mean, "low": low, "high": high}
                for step, mean, low, high in bands
            ]
    out = Path(argv[1])
    out.mkdir(parents=True, exist_ok=True)
    write_csv(out / "table.csv", table)
    write_csv(out / "curves.csv", curves)
    plot(curves, out)


if __name__ == "__main__":
    app.run(main)
