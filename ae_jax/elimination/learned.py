"""A mask for any agent, as pure functions. The Gymnasium wrappers and `ae_jax.train` call these.

Three parts decide it: an AEN that generalises, a memory of exact pairs, and the record of how often
such evidence was right. Retries keep what they eliminate from staying buried.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from ae_jax.elimination import aen, calibration, memory, retries
from ae_jax.elimination.choice import never_empty
from ae_jax.errors import UserError
from ae_jax.interfaces import Verdict

MAX_ACTIONS, MAX_INPUTS, MAX_WEIGHTS = 65_536, 16_384, 2**27
_RECENT, _SAMPLED_EVERY = 1000, 16  # steps, for the share eliminated
_NOVELTY_OF_A_NUMBER = 25.0  # states with like numbers need not be alike, so all pairs are tried
STATS = ("steps", "share_eliminated", "retries", "retries_worked")


class State(NamedTuple):
    aen: aen.State
    memory: memory.Memory
    tallies: calibration.Tallies
    retries: jax.Array  # steps whose action was eliminated: all, and those that worked
    eliminated: jax.Array  # their share of all actions, in recent steps

    @property
    def steps(self) -> jax.Array:
        return self.aen.replay.added.sum()


@dataclasses.dataclass(frozen=True)
class MaskLearner:
    """`actions` is their number, or a MultiDiscrete's `nvec`, of which the last counts fastest.

    `observations` are a batch: an array or a pytree of arrays, or with `num_states` numbers from 0.
    `network` is a flax module from flat observations to features, in place of one hidden layer.
    """

    actions: Any
    num_states: int = 0
    network: Any = None
    beta: Any = 0.5
    threshold: Any = 0.6
    ridge: Any = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "actions", tuple(np.ravel(self.actions).tolist()))
        if min(self.actions, default=0) < 1 or self.num_actions > MAX_ACTIONS:
            raise UserError(f"A mask takes 1 to {MAX_ACTIONS:,} actions, not {self.actions}.")

    @property
    def num_actions(self) -> int:
        return math.prod(self.actions)

    @property
    def _aen(self) -> aen.Aen:
        return aen.Aen(self.actions, self.num_states > 0, self.network)

    def _rows(self, observations: Any) -> jax.Array:
        dtype = jnp.int32 if self.num_states else jnp.float32
        leaves = (jnp.asarray(leaf, dtype) for leaf in jax.tree.leaves(observations))
        return jnp.hstack([leaf.reshape(len(leaf), -1) for leaf in leaves])

    def init(self, key: jax.Array, observations: Any) -> State:
        """Only the shapes of the observations count."""
        rows = self._rows(observations)
        weights = self._aen.num_slots * rows.shape[1]
        if rows.shape[1] > MAX_INPUTS or weights > MAX_WEIGHTS:
            raise UserError(
                f"{rows.shape[1]:,} features are too many: at most {MAX_INPUTS:,}, and actions × "
                f"features at most {MAX_WEIGHTS:,}."
            )
        return State(
            self._aen.init(key, rows),
            memory.init(self.num_actions, self.num_states),
            calibration.init(),
            jnp.zeros(2, jnp.int32),
            jnp.float32(0),
        )

    def _evidence(self, state: State, rows: jax.Array) -> tuple[jax.Array, memory.Memory]:
        recalled = memory.recall(state.memory, memory.keys_of(rows))
        logits = self._aen.logits(state.aen, rows)
        return calibration.kinds(logits, *recalled[2:]), recalled

    def _by_kind(self, state: State) -> Verdict:
        return calibration.judge(state.tallies, self.beta, self.threshold, self.ridge)

    def judge(self, state: State, observations: Any) -> Verdict:
        """Returns what is admissible, and the estimate of the signal with its width."""
        kinds, _ = self._evidence(state, self._rows(observations))
        admissible, estimate, width = self._by_kind(state)
        masks = never_empty(calibration.flags_of(admissible, kinds))
        return Verdict(masks, estimate[kinds], width[kinds])

    def masks(self, state: State, observations: Any, key: jax.Array | None = None) -> jax.Array:
        """Returns the admissible actions [batch, actions]. While it learns, give a `key`.

        Some masks then hold only one action, which the mask wants tried. That leaves the agent no
        choice, so its policy learns nothing from the try, for or against.
        """
        rows, verdict = self._rows(observations), self._by_kind(state)
        kinds, (_, visits, tries, _) = self._evidence(state, rows)
        masks = never_empty(calibration.flags_of(verdict.admissible, kinds))
        if key is None:
            return masks
        doubt = calibration.doubts(state.tallies, verdict)[kinds]

        def with_retries(key: jax.Array, novelty: jax.Array) -> jax.Array:
            rates = retries.rates(novelty, doubt, visits[:, None], tries)
            return retries.with_retries(key, masks, rates)

        if not self.num_states:
            return with_retries(key, self._aen.novelty(state.aen, rows))
        retrying, warming = jax.random.split(key)
        retried = with_retries(retrying, _NOVELTY_OF_A_NUMBER * (tries == 0))
        return retries.with_warm_up(warming, retried, masks, tries, state.steps)

    def update(self, state: State, observations: Any, actions: Any, refused: Any) -> State:
        """Learns from a batch of steps. One whose action is out of range, as −1 is, is left out."""
        rows, actions = self._rows(observations), jnp.asarray(actions, jnp.int32)
        chex.assert_shape([actions, refused := jnp.asarray(refused, bool)], (len(rows),))
        counted = (actions >= 0) & (actions < self.num_actions)
        actions = jnp.where(counted, actions, 0)
        recalled = memory.recall(state.memory, memory.keys_of(rows))
        own = (table[jnp.arange(len(rows)), actions] for table in recalled[2:])
        kinds = calibration.kinds(self._aen.logits(state.aen, rows, actions), *own)
        # Else XLA would read the tables again after writing them, and copy them to do so.
        recalled, kinds, state = jax.lax.optimization_barrier((recalled, kinds, state))
        retried = counted & ~self._by_kind(state).admissible[kinds]
        recency = (counted.sum() / (state.steps + counted.sum()).clip(1, _RECENT)).clip(max=1)
        state = State(
            self._aen.learn(state.aen, rows, actions, refused, counted),
            memory.record(state.memory, recalled, actions, refused, counted),
            calibration.observe(state.tallies, kinds, refused, counted, state.steps),
            state.retries + jnp.stack([retried.sum(), (retried & ~refused).sum()]),
            state.eliminated,
        )
        share = 1 - self.masks(state, rows[::_SAMPLED_EVERY]).mean()
        return state._replace(eliminated=state.eliminated + recency * (share - state.eliminated))

    def stats(self, state: State) -> dict[str, jax.Array]:
        """The share of actions eliminated is of about the last thousand steps."""
        return dict(zip(STATS, (state.steps, state.eliminated, *state.retries), strict=True))
