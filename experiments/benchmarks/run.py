"""Measures ae-jax against the baselines, in turn and several times, and prints Markdown tables.

Usage: python run.py [--only=grid,fast,...] [--repeats=3]. Use an idle machine.
docs/performance.md says what the parts need.
"""

import importlib.metadata
import itertools
import platform
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from absl import app, flags, logging
from measuring import OTHER_PYTHON, baseline, megabytes, number, python, row, spread, train

from ae_jax.runs.pool import cores

HERE = Path(__file__).parent
REPEATS = flags.DEFINE_integer("repeats", 3, "Times that each pair is measured.")
EMBEDDINGS = flags.DEFINE_string("embeddings", None, "300-d vectors for `paper`; else word2vec's.")
GRID_SCALE = flags.DEFINE_float("grid_scale", 1, "Multiplies the grid's steps; raise it on a GPU.")
RATIO_COLUMNS = ("work", "baseline", "its rate", "ae-jax", "ratio", "compiling", "peak memory")


def ratio_row(work, name, theirs, ours, compiling, peak):
    ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    rates = spread(theirs), spread(ours)
    row(work, name, *rates, spread(ratios, "×"), f"{compiling:.1f} s", megabytes(peak))


def start_up(**settings):
    """Returns the seconds of a very short command, and how many more it takes to compile."""
    cold = train(cold=True, **settings).seconds
    warm = min(train(**settings).seconds for _ in range(2))
    return warm, cold - warm


def grid():
    """Steps a second over the whole command, less the time of one that takes a single step."""
    row(*RATIO_COLUMNS, header=True)
    start, compiling = start_up(task="grid", steps=1)
    for seeds, steps, plain_steps in ((16, 6e6, 4e4), (128, 8e5, 1e4), (1024, 2e5, 2e3)):
        steps, plain_steps = (int(count * GRID_SCALE.value) for count in (steps, plain_steps))
        plain, numba, runs = [], [], []
        for _ in range(REPEATS.value):
            plain.append(baseline("grid_plain_jax", seeds, plain_steps))
            numba.append(baseline("grid_numba", seeds, steps // 2))
            runs.append(train(task="grid", seeds=seeds, steps=steps))
        ours = [seeds * steps / (run.seconds - start) for run in runs]
        peak = max(run.peak_bytes for run in runs)
        for name, theirs in ("plain JAX", plain), ("numba", numba):
            ratio_row(f"grid, {seeds:,} seeds", name, theirs, ours, compiling, peak)


def fast():
    """One default Egg run, with its evaluations, audits and refits."""
    from ae_jax.games.story import find_zork

    row(*RATIO_COLUMNS, header=True)
    start, _ = start_up(task="egg", steps=1)
    _, compiling = start_up(task="egg", steps=4000)
    theirs, runs = [], []
    for seed in range(REPEATS.value):
        theirs.append(baseline("jericho_loop", find_zork(None).path, 20_000))
        runs.append(train(task="egg", first_seed=seed))
    ours = [int(run.rows[-1]["step"]) / (run.seconds - start) for run in runs]
    peak = max(run.peak_bytes for run in runs)
    ratio_row("`fast`, Egg `a1`", "bare game", theirs, ours, compiling, peak)

    solving = []
    for seed, run in enumerate(runs):
        confirmed = next(
            b["step"]
            for a, b in itertools.pairwise(run.rows)
            if min(float(a["eval_success"]), float(b["eval_success"])) >= 0.9
        )
        solving.append(train(cold=True, task="egg", first_seed=seed, steps=confirmed).seconds)
    print(f"\nEgg from start to solved, with an empty compilation cache: {spread(solving, ' s')}")


def paper():
    """The first whole refit period of learning; the spread is over its five parts.

    The two runs go side by side, a core each. Each baseline has the machine to itself.
    """
    row(*RATIO_COLUMNS, header=True)
    given = {"preset": "paper", "steps": 100_000}
    given |= {"embeddings": EMBEDDINGS.value} if EMBEDDINGS.value else {}
    cases = (("egg", "a1", 209), ("zork", "a4", 1226))
    torch = [[baseline("update_torch", case[2], 10) for _ in range(2)] for case in cases]
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda c: train(True, task=c[0], actions=c[1], **given), cases))
    for (task, actions, count), theirs, run in zip(cases, torch, runs, strict=True):
        theirs += [baseline("update_torch", count, 10) for _ in range(3)]
        times = [float(r["seconds"]) for r in run.rows if int(r["step"]) >= 50_000]
        ours = [10_000 / (end - begin) for begin, end in itertools.pairwise(times)]
        outside = run.seconds - times[-1]
        ratio_row(f"`paper`, {task} `{actions}`", "PyTorch", theirs, ours, outside, run.peak_bytes)
        whole = 50_000 / (times[-1] - times[0])
        ratio = f"{whole / statistics.median(theirs):.1f}×"
        row("the whole period", "", "", number(whole), ratio, "", "")


def _timed(cases):
    row(
        "`ae-jax train` with",
        "steps in all",
        "seconds",
        "steps/s in training",
        "peak memory",
        header=True,
    )
    for case in cases:
        run = train(**case)
        last = {(r["agent"], r["seed"]): r for r in run.rows}.values()
        steps, busy = (sum(float(r[name]) for r in last) for name in ("step", "seconds"))
        shown = " ".join(f"--{name}={value}" for name, value in case.items())
        row(
            f"`{shown}`",
            number(steps),
            f"{run.seconds:.1f}",
            number(steps / busy),
            megabytes(run.peak_bytes),
        )


def wide():
    """Whole commands, compilation included where it is not cached. Rates are for one core."""
    base = {"seeds": 2, "steps": 5_000_000}
    changes = [
        {"seeds": 1},
        {"steps": 50_000_000},
        {"agents": "vanilla"},
        {"grid_size": 10},
        {"grid_size": 100},
        {"categories": 1},
        {"categories": 100},
        {"signal_noise": 0.2},
        {"beta": "theory"},
        {"seeds": 410, "steps": 50_000},
        {"seeds": 4096, "steps": 50_000},
    ]
    _timed(base | change for change in changes)
    helps = [python("-m", "ae_jax", "train", "--help").seconds for _ in range(REPEATS.value)]
    print(f"\n`ae-jax train --help`: {spread(helps, ' s')}")


def games():
    pairs = itertools.product(("a3", "a4"), ("ae", "vanilla"))
    cases = [{"task": "zork", "actions": a, "agents": b, "steps": 40_000} for a, b in pairs]
    _timed([*cases, cases[0] | {"seeds": 2}])


def extensions():
    """`shared` and `frontier`."""
    cases = [
        {"actions": "a4", "agents": "shared", "steps": 40_000},
        {"actions": "dictionary", "agents": "shared", "steps": 100_000},
        {"actions": "dictionary", "agents": "vanilla", "steps": 40_000, "reads_commands": True},
        {"actions": "a3", "agents": "frontier", "steps": 100_000},
        {"actions": "dictionary", "agents": "frontier", "steps": 50_000},
        {"actions": "templates", "agents": "frontier", "steps": 300_000, "game_seed": 12},
    ]
    _timed({"task": "zork"} | case for case in cases)


def maskable_ppo():
    """What a learned mask adds to sb3-contrib's training."""
    print(python(HERE.parent / "masks" / "wall_time.py", "Craft", 65_536, REPEATS.value).output)


def oracle():
    """`ValidActions` against Jericho's oracle with its pool, on all cores, in one run."""
    from ae_jax.games.story import find_zork

    row("game", "states", "the oracle, s", "`ValidActions`, s", "ratio", header=True)
    script, stories = HERE.parent / "valid_actions" / "all_cores.py", find_zork(None).path.parent
    for game, states in ("zork1.z5", 300), ("detective.z5", 300):
        runs = [python(script, stories / game, states, seed + 1) for seed in range(REPEATS.value)]
        theirs, ours = zip(*(map(float, run.output.split()[-2:]) for run in runs), strict=True)
        ratios = [other / mine for other, mine in zip(theirs, ours, strict=True)]
        row(Path(game).stem, states, spread(theirs), spread(ours), spread(ratios, "×"))


def in_module(module, name):
    """Imports late, so that a part loads no other's libraries."""
    return lambda: getattr(importlib.import_module(module), name)(REPEATS.value)


def in_process(name):
    return lambda: print(python(HERE / "parts.py", name, OTHER_PYTHON.value).output)


PARTS = {"grid": grid, "fast": fast, "paper": paper, "wide": wide, "games": games}
PARTS |= {"extensions": extensions, "maskable_ppo": maskable_ppo, "oracle": oracle}
PARTS |= {name: in_module("peers", name) for name in ("gym", "shapes", "jit")}
PARTS |= {name: in_module("doors", name) for name in ("wrappers", "policies", "commands")}
PARTS |= {"own_grid": in_module("own_grid", "own_grid")}
PARTS |= {name: in_process(name) for name in ("update", "refit", "report", "curves")}
ONLY = flags.DEFINE_list("only", list(PARTS), "The parts to run.")


def main(argv):
    logging.set_verbosity(logging.WARNING)
    jax = importlib.metadata.version("jax")
    device = python("-c", "import jax; print(jax.devices()[0].device_kind)").output.splitlines()[-1]
    print(f"Python {platform.python_version()}, JAX {jax}, {device}, {cores()} cores")
    for name in ONLY.value:
        PARTS[name]()


if __name__ == "__main__":
    app.run(main)
