"""Nothing is run twice, and no result depends on what else ran, or where."""

import pytest

from ae_jax.runs import config, local, plan

from .support import DEMO, GRID, both_kinds, stored, train


@both_kinds
def test_a_seed_gives_the_same_metrics_twice_and_another_seed_others(settings, fresh):
    def measures(seed):
        return [row | {"seed": None} for row in fresh(settings | {"first_seed": seed, "seeds": 1})]

    assert measures(0) == measures(0) != measures(1)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [(GRID, 1500), (GRID, 1237), (DEMO, 200), (DEMO, 151), (DEMO, 3)],
    ids=["grid", "grid off schedule", "demo", "demo within a round", "demo under a round"],
)
def test_n_steps_extended_to_2n_equal_a_fresh_2n(settings, steps, fresh, tmp_path):
    assert train(tmp_path, settings | {"steps": steps})[-1]["step"] == str(steps)
    longer = settings | {"steps": 2 * steps}
    assert train(tmp_path, longer) == fresh(longer)


def test_more_seeds_agents_and_values_reuse_what_is_there(fresh, tmp_path):
    train(tmp_path, GRID | {"beta": 0.5})
    before = stored(tmp_path, "*.npz")
    more = GRID | {"beta": [0.1, 0.5], "seeds": 3, "agents": "ae,vanilla,oracle"}
    assert train(tmp_path, more) == fresh(more)
    after = stored(tmp_path, "*.npz")
    assert (len(before), len(after)) == (4, 18)
    assert before.items() <= after.items()


def test_a_second_start_runs_only_what_is_missing(warm, tmp_path, monkeypatch):
    whole = train(tmp_path, GRID)
    next(tmp_path.rglob("ae-1.npz")).unlink()
    kept = stored(tmp_path, "*.npz")
    assert train(tmp_path, GRID) == whole
    assert kept.items() < stored(tmp_path, "*.npz").items()
    monkeypatch.delattr(local, "open_pool")  # a finished folder starts no trainer at all
    assert train(tmp_path, GRID) == whole


def test_cells_of_one_shape_share_a_batch(warm):
    made, _ = plan.make_plan(GRID | {"seeds": 1, "beta": [0.1, "theory"], "categories": [1, 2]})
    with local.open_pool(made, 1, 8) as trainers:
        batches = trainers.batches(dict.fromkeys(made.jobs(), 0))
    assert [[job.settings.categories for job in jobs] for jobs in batches] == [[1] * 4, [2] * 4]


def test_a_cell_in_a_sweep_equals_the_cell_alone(fresh):
    swept = [row for row in fresh(GRID | {"epsilon": [0.5, 0.2]}) if row.pop("epsilon") == "0.2"]
    assert swept == fresh(GRID | {"epsilon": 0.2})


def test_numeric_settings_compile_nothing_more(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("JAX_LOG_COMPILES", "1")
    one, execution = plan.make_plan(GRID)
    axes = {"beta": [0.1, 2], "horizon": [7, 9], "learning_rate": [0.3, 1]}
    # A bound or a step size that changes as a run goes on takes a second program.
    mixed = axes | {"beta": [0.2, "theory"]}
    changes = axes, {"beta": "theory"}, mixed, {"step_decay": [0.5, 0.7]}
    compiled = []
    with local.open_pool(one, 1, 1) as trainers:
        for made in (one, *(plan.make_plan(GRID | change)[0] for change in changes)):
            left, failed = dict.fromkeys(made.jobs(), 0), []
            steps = local.train_jobs(tmp_path, made, left, execution, trainers, bool, failed)
            assert (list(steps)[-1], failed) == (made.steps, [])
            compiled.append(capfd.readouterr().err.count("Compiling"))
    assert list(map(bool, compiled)) == [True, False, True, False, False]


def test_results_do_not_depend_on_devices_or_workers(tmp_path, monkeypatch, request):
    sweep = GRID | {"seeds": 5, "beta": [0.1, 0.5]}
    with monkeypatch.context() as patch:
        patch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=3", prepend=" ")
        spread = train(tmp_path, sweep | {"workers": 2})
    assert "3 \\u00d7" in (tmp_path / config.NAME).read_text()
    assert spread == request.getfixturevalue("fresh")(sweep)
