import jax.numpy as jnp
import numpy as np
import pytest

import ae_jax
from ae_jax.cli.main import main
from ae_jax.errors import TrainingError, UserError

from ..runs.support import finish, metrics, stored
from . import worlds
from .worlds import Q_STAR, VALID

pytestmark = pytest.mark.usefixtures("warm")

COMMON = {"discount": worlds.DISCOUNT, "epsilon": 0.5, "success": worlds.won, "eval_every": 1000}
TABLE = COMMON | {"env": worlds.Corridor(), "steps": 4000}
NETWORKS = COMMON | {"steps": 4002, "games": 4, "update_every": 4, "batch": 32, "replay": 1000}
NETWORKS |= {"q_units": 16, "hidden": 0, "aen_units": 8, "epsilon_steps": 500, "target_every": 100}
NETWORKS |= {"learn_after": 100, "refit_every": 500, "learning_rate": 3e-3, "slowdown": 1e-3}
NETWORKS |= {"unmasked_exploration": 0.5}  # keeps every pair in the short replay
KINDS = {
    "table": (TABLE, range(3)),
    "vectors": (NETWORKS | {"env": worlds.VectorCorridor}, np.eye(3)),
    "gymnasium": (NETWORKS | {"env": worlds.gym_corridor}, np.eye(3)),
}


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("ae_jax.report.figure.render", lambda *_: {"png": b"", "pdf": b""})
    monkeypatch.setattr("ae_jax.report.charts.svg", lambda *_: b"")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_finds_the_exact_values_and_mask_and_resumes(kind, tmp_path, no_plots):
    settings, observations = KINDS[kind]
    run = ae_jax.train(tmp_path / "whole", **settings)
    ae, vanilla = run.policy("ae"), run.policy("vanilla")
    assert [ae.act(seen) for seen in observations] == [0, 1, 2]
    np.testing.assert_array_equal([ae.mask(seen) for seen in observations], VALID)
    # These are off if a time limit counts as terminal, or if the next episode's start is a target.
    values = [vanilla.judge(seen).values for seen in observations]
    np.testing.assert_allclose(values, Q_STAR, atol=0.01)
    assert all(vanilla.mask(seen).all() for seen in observations)
    with pytest.raises(UserError, match="An observation"):
        ae.act(np.zeros(7))

    last = {row["agent"]: row for row in run.metrics}
    assert (last["ae"]["step"], last["ae"]["eval_success"]) == (settings["steps"], 1)
    assert (last["ae"]["admissible"], last["vanilla"]["admissible"]) == (1, 4)
    audit = last["ae"]["invalid_eliminated"], last["ae"]["valid_eliminated"]
    assert audit == ((None, None) if kind == "table" else (1, 0))
    played = run.evaluate(settings.get("eval_episodes", 20), settings["env"], success=worlds.won)
    assert [row["return"] for row in played] == [1] * 40

    ae_jax.train(tmp_path / "parts", **settings | {"steps": 1503})
    ae_jax.train(tmp_path / "parts", **settings)
    assert metrics(tmp_path / "parts") == metrics(run.path)


def test_a_sweep_keeps_to_its_environment(tmp_path, capsys, no_plots):
    run = ae_jax.train(tmp_path, **TABLE, beta=[0.5, 1e6], agents=["ae"], seeds=2)
    assert {(row["beta"], row["admissible"]) for row in run.metrics} == {(0.5, 1), (1e6, 4)}
    assert run.policy(seed=1, beta=1e6).mask(0).all() and run.policy(beta=0.5).mask(0).sum() == 1
    assert [cell["task"] for cell in run.summary["cells"]] == ["Corridor"] * 2
    with pytest.raises(UserError, match="2 match"):
        run.policy()
    before, changed = stored(tmp_path), worlds.Params(prize=2.0)
    with pytest.raises(UserError, match="other contents in env"):
        ae_jax.train(tmp_path, **TABLE, params=changed, beta=[0.5, 1e6], agents=["ae"], seeds=2)
    with pytest.raises(UserError, match="exactly as train got it"):
        run.evaluate(env=worlds.Corridor, params=changed, success=worlds.won)
    assert main(["eval", str(tmp_path)]) == main(["play", str(tmp_path)]) == 2
    assert "ae_jax.load" in capsys.readouterr().err
    assert stored(tmp_path) == before


def test_a_state_that_leaves_its_space_late_fails_the_run(tmp_path, no_plots):
    class Leaky(worlds.Corridor):
        def step(self, key, state, action, params):
            state = state | {"time": state["time"] + 1}
            return jnp.where(state["time"] > 300, 3, 0), state, 0.0, False, {"signal": 0}

    with pytest.raises(TrainingError, match="outside its observation_space"):
        ae_jax.train(tmp_path, Leaky, horizon=400, steps=1000, agents="ae")


def test_the_import_loads_nothing_heavy(spawn):
    check = "import sys, ae_jax; assert not {'jax', 'jericho', 'gensim'} & sys.modules.keys()"
    assert finish(spawn("-c", check)) == (0, "")
