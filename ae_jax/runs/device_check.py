"""Trains each kind of learner briefly on two devices, and compares what they learned."""

import contextlib
import time
from typing import Any, NamedTuple

import numpy as np

from ae_jax import agents
from ae_jax.core.worker import Worker
from ae_jax.interfaces import Learner
from ae_jax.runs import plan, trainer

# Each trains for `steps`: long enough for updates and a mask, and too short for rounding to grow.
_EARLY = {"learn_after": 64, "refit_every": 128, "steps": 256}
CASES: dict[str, dict[str, Any]] = {
    "grid": {"steps": 4096},
    "dqn": {"learner": "dqn", "learn_after": 64, "steps": 256},
    "dqn_paper": {"learner": "dqn", "replay": 2048} | _EARLY,
    "ppo": {"learner": "ppo", "rollout": 16, "steps": 256},
    "text": {"task": "demo"} | _EARLY,
    "shared": {"task": "demo", "agents": "shared"} | _EARLY,
}
TOLERANCE = 0.1  # GPUs and TPUs multiply with about three digits, and Adam magnifies that.
_LEARNED = "tables.q", "weights.q.params", "agent.weights.q.params", "params"


class Measured(NamedTuple):
    learned: np.ndarray  # the change in all parameters
    rate: float  # steps a second, over all seeds


class Comparison(NamedTuple):
    difference: float  # as a share of what was learned
    cpu_rate: float
    rate: float


def _parameters(learner: Learner) -> np.ndarray:
    named = (item for saved in learner.snapshot() for item in saved.items())
    return np.concatenate([array.ravel() for name, array in named if name.startswith(_LEARNED)])


def measure(case: str, seeds: int, seconds: float) -> Measured:
    jobs = plan.make_plan({"agents": "ae", "seeds": seeds} | CASES[case])[0].jobs()
    agent, steps = agents.of(jobs[0]), jobs[0].settings.steps
    jobs = jobs if agent.lane(jobs[0].settings) else jobs[:1]
    with contextlib.closing(agent.build(jobs, print)) as learner:
        before = _parameters(learner)
        while learner.step < steps:
            learner.train(steps)
        learned, rates = _parameters(learner) - before, [0.0]
        learner.evaluate()
        deadline = time.perf_counter() + seconds
        while (began := time.perf_counter()) < deadline:
            start = learner.step
            learner.train(2 * start)
            rates.append(len(jobs) * (learner.step - start) / (time.perf_counter() - began))
        return Measured(learned, max(rates))  # The slower calls compiled something.


def difference(reference: Measured, other: Measured) -> float:
    gap = np.linalg.norm(other.learned - reference.learned)
    return float(gap / np.linalg.norm(reference.learned))


class _Checker(trainer.Trainer):
    measure = staticmethod(measure)


class DeviceCheck:
    """On a machine without an accelerator, the CPU runs the accelerators' forms in its place."""

    def __init__(self) -> None:
        sides = {"JAX_PLATFORMS": "cpu", "AE_JAX_FORMS": "cpu"}, {"AE_JAX_FORMS": "accelerator"}
        self._workers = [Worker(_Checker, env=trainer.environment() | side) for side in sides]
        for worker in self._workers:
            worker.result()

    def _ask(self, side: int, *call: Any) -> Any:
        self._workers[side].submit(*call)
        return self._workers[side].result()

    def device(self) -> trainer.Device:
        return self._ask(1, "device")

    def compare(self, case: str, seeds: int, seconds: float) -> Comparison:
        cpu, device = (self._ask(side, "measure", case, seeds, seconds) for side in (0, 1))
        return Comparison(difference(cpu, device), cpu.rate, device.rate)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
