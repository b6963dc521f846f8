import ast
import dataclasses
from pathlib import Path

import numpy as np
import pytest

from ae_jax.agents.frontier import Frontier, settings
from ae_jax.agents.frontier.settings import SearchSettings
from ae_jax.cli import main
from ae_jax.core.settings import specs

from ..support import jobs_of
from .support import DEFAULTS, opened, train

SPECS = specs(SearchSettings)


def test_the_code_reads_every_setting_and_no_other():
    trees = (ast.parse(path.read_text()) for path in Path(settings.__file__).parent.glob("*.py"))
    read = {n.attr for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
    assert {name for name in read if name.startswith("frontier_")} == set(SPECS)


def test_a_run_on_zork_reads_every_setting(zork_path, monkeypatch):
    read = {"frontier_try_share"}  # of templates

    def noting(self, name):
        read.add(name)
        return object.__getattribute__(self, name)

    with opened(task="zork", story=zork_path) as one:
        monkeypatch.setattr(SearchSettings, "__getattribute__", noting)
        one.player.__init__(one._job, one.task)
        one._begin_episodes(np.arange(one._games))
        while one.step < 100_000 and not read >= set(SPECS):
            train(one, one.step + 10_000)
            one.play(1)
    assert read >= set(SPECS)


def test_defaults_are_within_bounds_and_in_the_help(capsys):
    assert main.main(["train", "--help"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    defaults = dataclasses.asdict(DEFAULTS)
    for name, spec in SPECS.items():
        assert type(defaults[name]) is spec.kind and spec.low <= defaults[name] <= spec.high
        assert any(f"--{name} {spec.help} (default: {defaults[name]}{end}" in shown for end in ");")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shares", [(1, 0, 0), (0, 1, 0), (0.5, 0.5, 0), (0.2, 0.2, 0.6)])
@pytest.mark.parametrize("actions", ["demo", "templates"])
def test_training_runs_with_settings_at_their_bounds(shares, actions):
    rng, values = np.random.default_rng(0), {"actions": actions}
    unused = Frontier().unused(jobs_of(task="demo", agents="frontier", **values)[0].settings)
    for name, spec in ((name, spec) for name, spec in SPECS.items() if name not in unused):
        options = spec.low, spec.high, getattr(DEFAULTS, name)
        values[name] = spec.kind(rng.choice(options, p=shares))
    with opened(**values) as one:
        train(one, 2000)
        assert one.step == 2000 and len(one.player.search.knowledge.archive.entries) > 1
        assert np.isfinite(one.play(1)).all()
