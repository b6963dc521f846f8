"""AE-DQN in the compiled loop: for one seed, episodes, replay and updates as pure functions."""

import functools
import sys
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from ae_jax import elimination
from ae_jax.agents.calibrated import mask_learner, with_bound
from ae_jax.agents.dqn import algorithm, frozen, update
from ae_jax.agents.dqn.model import Model, mlp_model
from ae_jax.agents.dqn.settings import MlpSettings
from ae_jax.core import forms
from ae_jax.core.jobs import Job
from ae_jax.core.keys import key_of
from ae_jax.core.transitions import Transitions
from ae_jax.envs import pure
from ae_jax.envs.opening import world_of
from ae_jax.envs.pure import Episode, World
from ae_jax.envs.settings import MAX_STEPS
from ae_jax.interfaces import Lane
from ae_jax.loops import lanes
from ae_jax.loops.audit import count_pairs
from ae_jax.loops.compiled import CompiledLoop, truth_of
from ae_jax.loops.knobs import Knobs, Tally, no_tally, streams

_CANDIDATES = 8  # for each place in the AEN's batch


class Setup(NamedTuple):
    """All that decides the compiled code. The numeric settings are read from the knobs."""

    world: World
    settings: MlpSettings
    model: Model
    learner: elimination.MaskLearner | None  # the calibrated mask, in place of the paper's


class State(NamedTuple):
    weights: update.Weights
    target: Any
    frozen: Any  # the paper's mask, a `FrozenAen`,
    learned: Any  # or the calibrated one
    replay: Transitions  # with observations for states; a ring of whole rounds
    cut_off: jax.Array  # steps that the environment ended by time: what followed is not known
    layout: Any
    games: Episode
    tally: Tally


def init(setup: Setup, knobs: Knobs) -> State:
    world, settings, model, learner = setup
    blank = world.spaces.blank()
    weights = update.init(model, knobs.seed, blank[None])
    numbers = jnp.zeros(settings.replay // settings.games * settings.games)
    seen, flags = jnp.zeros((len(numbers), len(blank)), blank.dtype), numbers.astype(bool)
    replay = Transitions(seen, numbers.astype(jnp.int32), numbers, seen, flags, flags)
    layout, games = pure.first_episodes(world, knobs.seed, knobs.signal_noise, settings.games)
    papers = None if learner else frozen.blank(weights.aen.params)
    learned = learner.init(jax.random.key(knobs.seed), blank[None]) if learner else None
    weights = weights._replace(aen=None) if learner else weights
    target = weights.q.params
    return State(weights, target, papers, learned, replay, flags, layout, games, no_tally())


def _eliminate(
    setup: Setup, knobs: Knobs, state: State, use: str, s: jax.Array, retries: Any = None
) -> jax.Array:
    fixed = jnp.ones((len(s), setup.world.num_actions), bool)
    if (valid := setup.world.valid(state.layout)) is not None:
        fixed &= valid[s[:, 0]] | ~knobs.is_oracle
    if use and not setup.settings.masks(use):
        return fixed
    if setup.learner:
        return with_bound(setup.learner, knobs).masks(state.learned, s, retries)

    def learned() -> jax.Array:
        xs = update.features(setup.model.aen, state.frozen.params, s)
        return state.frozen.admissible(xs, knobs.threshold)

    return lax.cond(knobs.eliminates, learned, lambda: fixed)


def train(setup: Setup, knobs: Knobs, state: State, start: jax.Array, stop: jax.Array) -> State:
    """Takes the steps from `start`, a multiple of `games`, to `stop`."""
    settings, games = setup.settings, setup.settings.games
    stream = key_of(streams(knobs, jnp.int32(0))[:2])

    def one_round(number: jax.Array, state: State) -> State:
        step = number * games
        acting, learning = jax.random.split(jax.random.fold_in(stream, number))
        state = _play_round(setup, knobs, state, step, stop, acting)

        def one_update(index: jax.Array, weights: Any) -> Any:
            key = jax.random.fold_in(learning, index)
            return _update(setup, knobs, state._replace(weights=weights), step + games, key)

        def due(every: int) -> jax.Array:
            # A last, partial round is never saved, so it must not change the networks.
            learns = (step >= settings.learn_after) & (step + games <= stop)
            return learns * ((step + games) // every - step // every)

        most = -(-games // settings.update_every)
        weights = forms.repeat(due(settings.update_every), most, one_update, state.weights)
        copies = due(settings.target_every) > 0
        target = jax.tree.map(functools.partial(jnp.where, copies), weights.q.params, state.target)
        return state._replace(weights=weights, target=target)

    return lax.fori_loop(start // games, (stop + games - 1) // games, one_round, state)


def _play_round(setup: Setup, knobs: Knobs, state: State, step: Any, stop: Any, key: Any) -> State:
    world, settings, _, learner = setup
    keys = jax.vmap(lambda key: jax.random.split(key, 3))(jax.random.split(key, settings.games))
    coin, retry = jax.vmap(lambda key: jax.random.uniform(key, (2,)))(keys[:, 0]).T

    def draw(s: jax.Array, masks: jax.Array, keys: jax.Array) -> jax.Array:
        unmasked = (retry < settings.unmasked_exploration) & knobs.eliminates & (not learner)
        return jax.vmap(elimination.masked_random)(keys, masks | unmasked[:, None])

    actions = algorithm.act(
        state.games.rows,
        update.q_of(setup.model.q, state.weights.q.params),
        functools.partial(_eliminate, setup, knobs, state, "acting", retries=key),
        algorithm.epsilon_at(step, settings.epsilon_after, settings.epsilon_steps, knobs.epsilon),
        coin,
        draw,
        keys[:, 1],
    )
    bits = jax.random.key_data(keys[:, 2])
    games, steps, ends = pure.play_round(
        world, state.layout, state.games, actions, knobs.horizon, bits
    )
    replay, cut_off = jax.tree.map(
        lambda ring, rows: lax.dynamic_update_slice_in_dim(ring, rows, step % len(ring), 0),
        (state.replay, state.cut_off),
        (steps._replace(r_t=settings.scaled(steps.r_t)), ends.cut_off),
    )
    played = step + jnp.arange(settings.games) < stop
    if learner:
        taught = steps.s_tm1, jnp.where(played, actions, -1), steps.refused
        state = state._replace(learned=with_bound(learner, knobs).update(state.learned, *taught))
    tally = state.tally.with_round(played, ends, steps.refused)
    return state._replace(replay=replay, cut_off=cut_off, games=games, tally=tally)


def _update(setup: Setup, knobs: Knobs, state: State, added: jax.Array, key: jax.Array) -> Any:
    (_, settings, model, learner), replay = setup, state.replay
    stored = jnp.minimum(added, len(state.cut_off))
    keys = jax.random.split(key)
    places = jax.random.randint(keys[0], (settings.batch,), 0, stored)
    # A step that was cut off has no target. The one before it, in the same game, stands in.
    steps = replay.at(jnp.where(state.cut_off[places], (places - settings.games) % stored, places))
    eliminate = functools.partial(_eliminate, setup, knobs, state, "targets")
    q_target = update.q_of(model.q, state.target)
    targets = algorithm.targets(steps, q_target, eliminate, knobs.discount)
    returns = update.Examples(steps.s_tm1, steps.a_tm1, targets)

    def descend_aen() -> update.Trained:
        # From candidates for each place, half of the batch prefers a valid step, half a refused.
        drawn = jax.random.randint(keys[1], (settings.batch, _CANDIDATES), 0, stored)
        rows = jnp.arange(settings.batch)
        steps = replay.at(drawn[rows, (replay.refused[drawn] == (rows[:, None] % 2)).argmax(1)])
        signals = update.Examples(steps.s_tm1, steps.a_tm1, steps.refused.astype(jnp.float32))
        return update.descend_aen(model, state.weights.aen, signals)[0]

    aen = None if learner else lax.cond(knobs.eliminates, descend_aen, lambda: state.weights.aen)
    return update.Weights(update.descend_q(model, state.weights.q, returns)[0], aen)


def refit(setup: Setup, knobs: Knobs, state: State, used: jax.Array, step: jax.Array) -> State:
    steps, params = state.replay, state.weights.aen.params

    def fitted() -> frozen.FrozenAen:
        shape, held = frozen.bandit_shape(params), jnp.arange(len(state.cut_off)) < step
        weights = frozen.ridge_weights(
            steps.a_tm1, steps.refused, 1.0 * held, setup.settings.valid_weight, shape[0]
        )
        bandit, beta = algorithm.aen_update(
            [(steps.s_tm1, jnp.where(held, steps.a_tm1, -1), steps.refused, weights)],
            functools.partial(update.features, setup.model.aen, params),
            elimination.init(*shape, knobs.ridge),
            frozen.beta_of(knobs),
        )
        return frozen.FrozenAen(params, bandit, beta)

    return state._replace(frozen=lax.cond(used & knobs.eliminates, fitted, lambda: state.frozen))


def play(setup: Setup, knobs: Knobs, state: State, key: jax.Array) -> tuple[jax.Array, ...]:
    def greedy(episode: Episode) -> jax.Array:
        s = episode.s_t.reshape(1, -1)
        admissible = _eliminate(setup, knobs, state, "acting", s)
        return update.q_of(setup.model.q, state.weights.q.params).argmax(s, admissible)[0]

    return pure.play_episode(setup.world, state.layout, greedy, knobs.horizon, key)


def audit(setup: Setup, knobs: Knobs, state: State) -> dict[str, jax.Array]:
    valid = truth_of(setup.world, knobs, state.layout, state.games)
    masks = _eliminate(setup, knobs, state, "", state.games.rows)
    counts = count_pairs(jnp.ones((len(masks), 1), bool), masks, valid)
    return counts | {"weights": optax.tree.sum(state.weights)}  # not finite after a NaN loss


@functools.cache
def _refit_program(setup: Setup) -> Any:
    return lanes.program(functools.partial(refit, setup), returns_state=True)


class CompiledDqn(CompiledLoop):
    """Refits are calls of their own: inside the loop, vmap would run one in every round."""

    def __init__(self, jobs: list[Job], lane: Lane) -> None:
        world, settings = world_of(jobs[0]), lane.program.of(MlpSettings)
        learner = None
        if settings.eliminator == "calibrated":
            learner = with_bound(mask_learner(jobs[0], world.spaces), settings)
        self._setup = Setup(world, settings, mlp_model(jobs[0], settings, world.spaces), learner)
        self.stride = settings.games
        super().__init__(jobs, sys.modules[__name__], self._setup, lane.size)
        self._refit_at = self._refit_after(0)

    def _refit_after(self, step: int) -> int:
        due = 2 * MAX_STEPS if self._setup.learner else self._setup.settings.refit_after(step)
        return due + -due % self.stride

    def train(self, until: int) -> None:
        while self._refit_at < self.step:  # after a resume
            self._refit_at = self._refit_after(self._refit_at)
        if self._refit_at == self.step:
            if until - self.step >= self.stride:
                self._state = self._call(_refit_program(self._setup), self.step)
            self._refit_at = self._refit_after(self.step)
        super().train(min(until, self._refit_at))
