"""AE Q-learning with a table, for one seed, as pure functions."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax

from ae_jax.elimination import counts, masked_greedy, masked_max
from ae_jax.elimination.bandit import confidence_radius
from ae_jax.grid.world import uniform
from ae_jax.indexing import read, write

CHUNK = 2048  # steps that share one draw from `jax.random`, which costs as much as several steps
_NEVER = 1e30  # a radius that only the oracle's infinite evidence exceeds
_TRAINING, _EVALUATION, _LAYOUT, _FIRST_EPISODE = range(4)


class World(Hashable, Protocol):
    """An environment with numbered states. `bits` are two random uint32."""

    @property
    def num_states(self) -> int: ...
    @property
    def num_actions(self) -> int: ...
    def layout(self, key: jax.Array, signal_noise: jax.Array) -> Any: ...
    def valid(self, layout: Any) -> jax.Array | None:
        """Returns the truth [states, actions], if known, for the oracle and the audit."""

    def reset(self, layout: Any, bits: jax.Array) -> tuple[Any, jax.Array]:
        """Returns the environment's state and its number."""

    def step(self, layout: Any, env: Any, action: jax.Array, bits: jax.Array) -> tuple[Any, ...]:
        """Returns state, number, reward, signal, and: terminal? episode over? goal reached?"""


class Knobs(NamedTuple):
    """A run's seed, agent and numeric settings: the axes that one compiled program sweeps."""

    seed: jax.Array
    eliminates: jax.Array
    is_oracle: jax.Array
    theory: jax.Array
    beta: jax.Array
    horizon: jax.Array
    discount: jax.Array
    learning_rate: jax.Array
    step_decay: jax.Array
    epsilon: jax.Array
    threshold: jax.Array
    ridge: jax.Array
    delta: jax.Array
    noise_bound: jax.Array
    weight_bound: jax.Array
    signal_noise: jax.Array


class Tables(NamedTuple):
    q: jax.Array  # [states, actions]
    evidence: jax.Array  # [states, actions]; eliminated where it exceeds the radius
    tries: jax.Array  # [states, actions]
    refusals: jax.Array  # [states, actions]
    radius: jax.Array  # [actions], sqrt(β)
    log_det: jax.Array  # [actions], of V / λ
    log_det_lost: jax.Array  # [actions], what rounding has dropped from that sum


class Episode(NamedTuple):
    env: Any
    s_t: jax.Array
    age: jax.Array
    reward_sum: jax.Array


class Tally(NamedTuple):
    """Sums since the last evaluation."""

    episodes: jax.Array
    goals: jax.Array
    returns: jax.Array
    returns_lost: jax.Array
    refusals: jax.Array


class State(NamedTuple):
    tables: Tables
    layout: Any
    episode: Episode
    tally: Tally


def init(world: World, knobs: Knobs) -> State:
    layout = world.layout(_key(knobs, _LAYOUT), knobs.signal_noise)
    zeros = jnp.zeros((world.num_states, world.num_actions))
    valid = world.valid(layout)
    evidence = zeros if valid is None else jnp.where(knobs.is_oracle & ~valid, jnp.inf, zeros)
    radius = jnp.where(knobs.eliminates, jnp.sqrt(knobs.beta), _NEVER) + zeros[0]
    never = zeros.astype(jnp.int32)
    tables = Tables(zeros, evidence, never, never, radius, zeros[0], zeros[0])
    episode = _begin(world, layout, jax.random.bits(_key(knobs, _FIRST_EPISODE), (2,)))
    tally = Tally(jnp.int32(0), jnp.int32(0), jnp.float32(0), jnp.float32(0), jnp.int32(0))
    return State(tables, layout, episode, tally)


def streams(knobs: Knobs, chunk: jax.Array) -> jax.Array:
    """Starts a chunk's three random streams, so a step's bits depend on seed and step alone."""
    return jax.random.bits(jax.random.fold_in(_key(knobs, _TRAINING), chunk), (3,))


def train(world: World, knobs: Knobs, state: State, start: jax.Array, stop: jax.Array) -> State:
    """Takes the steps numbered from `start` to `stop`."""

    def run_chunk(chunk: jax.Array, carry: Any) -> Any:
        starts = streams(knobs, chunk)

        def one_step(index: jax.Array, carry: Any) -> Any:
            # A step's results are stored at the top of the next. With every read after every
            # write, XLA can prove that the tables need no copy.
            tables, pending, episode, tally = carry
            now = State(_store(tables, *pending), state.layout, episode, tally)
            return now.tables, *_step(world, knobs, now, _scramble(starts, index))

        first, last = (jnp.clip(step - chunk * CHUNK, 0, CHUNK) for step in (start, stop))
        return lax.fori_loop(first, last, one_step, carry)

    origin = jnp.int32(0)
    unchanged = (origin, origin, _load(state.tables, origin, origin))
    carry = (state.tables, unchanged, state.episode, state.tally)
    tables, pending, episode, tally = lax.fori_loop(
        start // CHUNK, (stop + CHUNK - 1) // CHUNK, run_chunk, carry
    )
    return State(_store(tables, *pending), state.layout, episode, tally)


def play(world: World, knobs: Knobs, state: State, key: jax.Array) -> tuple[jax.Array, ...]:
    """Plays one greedy episode. Returns its return, its length and whether it reached the goal."""
    first, stream = jax.random.bits(key, (2, 2))

    def one_step(carry: Any) -> Any:
        episode = carry[0]
        a_t = masked_greedy(
            read(state.tables.q, episode.s_t), admissible(state.tables, episode.s_t)
        )
        bits = _scramble(stream, episode.age)
        env, s_tp1, r_t, _, _, over, won = world.step(state.layout, episode.env, a_t, bits)
        episode = Episode(env, s_tp1, episode.age + 1, episode.reward_sum + r_t)
        return episode, over | (episode.age == knobs.horizon), won

    carry = (_begin(world, state.layout, first), jnp.bool(False), jnp.bool(False))
    episode, _, won = lax.while_loop(lambda carry: ~carry[1], one_step, carry)
    return episode.reward_sum, episode.age, won


def evaluation_key(knobs: Knobs, step: jax.Array) -> jax.Array:
    return jax.random.fold_in(_key(knobs, _EVALUATION), step)


def _step(world: World, knobs: Knobs, state: State, bits: jax.Array) -> tuple[Any, Episode, Tally]:
    tables, layout, episode, tally = state
    s_t = episode.s_t
    # The best of random values is a uniform choice, so one reduction serves both kinds of step.
    noise = uniform(_scramble(bits[0], jnp.arange(world.num_actions)))
    values = jnp.where(uniform(bits[0]) < knobs.epsilon, noise, read(tables.q, s_t))
    a_t = masked_greedy(values, admissible(tables, s_t))
    env, s_tp1, r_t, e_t, terminal, over, won = world.step(layout, episode.env, a_t, bits[1:])

    v_tp1 = masked_max(read(tables.q, s_tp1), admissible(tables, s_tp1))
    target = r_t + jnp.where(terminal, 0, knobs.discount * v_tp1)
    entry = _learn(knobs, _load(tables, s_t, a_t), target, e_t, world.num_actions)

    episode = Episode(env, s_tp1, episode.age + 1, episode.reward_sum + r_t)
    over |= episode.age == knobs.horizon
    returns = _add_exactly(tally.returns, tally.returns_lost, over * episode.reward_sum)
    tally = Tally(tally.episodes + over, tally.goals + won, *returns, tally.refusals + e_t)
    fresh = _begin(world, layout, _scramble(bits[1:], jnp.int32(0)))
    episode = jax.tree.map(lambda new, old: jnp.where(over, new, old), fresh, episode)
    return (s_t, a_t, entry), episode, tally


def _learn(knobs: Knobs, old: Tables, target: jax.Array, e_t: jax.Array, actions: int) -> Tables:
    """Returns one pair's entries after a step."""
    tries, refusals = old.tries + 1, old.refusals + e_t

    def widen() -> tuple[jax.Array, ...]:
        gain = counts.log_det_gain(old.tries, knobs.ridge)
        log_det, lost = _add_exactly(old.log_det, old.log_det_lost, gain)
        bounds = knobs.noise_bound, knobs.weight_bound, knobs.delta
        return confidence_radius(log_det, actions, knobs.ridge, *bounds), log_det, lost

    # On a CPU these branches skip a logarithm and a power. Under vmap both sides are scalars.
    confidence = lax.cond(knobs.theory, widen, lambda: (old.radius, old.log_det, old.log_det_lost))
    decay = lax.cond(knobs.step_decay > 0, lambda: tries**-knobs.step_decay, lambda: 1.0)
    q = old.q + knobs.learning_rate * decay * (target - old.q)
    evidence = counts.evidence(tries, refusals, knobs.ridge, knobs.threshold)
    return Tables(q, evidence, tries, refusals, *confidence)


def admissible(tables: Tables, state: jax.Array) -> jax.Array:
    return read(tables.evidence, state) <= tables.radius


def _load(tables: Tables, state: jax.Array, action: jax.Array) -> Tables:
    return Tables(*(read(table, *(state, action)[-table.ndim :]) for table in tables))


def _store(tables: Tables, state: jax.Array, action: jax.Array, entry: Tables) -> Tables:
    pairs = zip(tables, entry, strict=True)
    return Tables(*(write(table, new, *(state, action)[-table.ndim :]) for table, new in pairs))


def _begin(world: World, layout: Any, bits: jax.Array) -> Episode:
    return Episode(*world.reset(layout, bits), jnp.int32(0), jnp.float32(0))


def _key(knobs: Knobs, purpose: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(knobs.seed), purpose)


def _scramble(bits: jax.Array, index: jax.Array) -> jax.Array:
    """Returns the `index`th of a random stream: a Weyl sequence, mixed as in MurmurHash3."""
    x = bits + (index.astype(jnp.uint32) + 1) * jnp.uint32(0x9E3779B9)
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _add_exactly(total: jax.Array, lost: jax.Array, term: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Kahan's sum: a float32 total would stop growing in a long run."""
    term += lost
    grown = total + term
    return grown, term - (grown - total)
