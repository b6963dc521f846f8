"""AE Q-learning with a table, for one seed, as pure functions."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from ae_jax.core import forms
from ae_jax.core.bits import scramble, uniform
from ae_jax.core.indexing import read, write
from ae_jax.elimination import counts, masked_greedy, masked_max, never_empty, rule
from ae_jax.elimination.bandit import confidence_radius
from ae_jax.envs.pure import (
    FIRST_EPISODE,
    LAYOUT,
    Episode,
    World,
    begin,
    key_for,
    play_episode,
    restart_if,
)
from ae_jax.loops.audit import count_pairs
from ae_jax.loops.knobs import Knobs, Tally, add_exactly, no_tally, streams

CHUNK = 2048  # steps that share one draw from `jax.random`, which costs as much as several steps
_NEVER = 1e30  # a radius that only the oracle's infinite evidence exceeds


class Setup(NamedTuple):
    """All that decides the compiled code."""

    world: World
    constant: bool = False  # β and the step size are so in every lane, which makes a step faster


class Tables(NamedTuple):
    q: jax.Array  # [states, actions]
    evidence: jax.Array  # [states, actions]; eliminated where it exceeds the radius
    tries: jax.Array  # [states, actions]
    refusals: jax.Array  # [states, actions]
    radius: jax.Array  # [actions], sqrt(β)
    log_det: jax.Array  # [actions], of V / λ
    log_det_lost: jax.Array  # [actions], what rounding has dropped from that sum


class State(NamedTuple):
    tables: Tables
    layout: Any
    episode: Episode
    tally: Tally


def init(setup: Setup, knobs: Knobs) -> State:
    world = setup.world
    layout = world.layout(key_for(knobs.seed, LAYOUT), knobs.signal_noise)
    zeros = jnp.zeros((world.num_states, world.num_actions))
    valid = world.valid(layout)
    evidence = zeros if valid is None else jnp.where(knobs.is_oracle & ~valid, jnp.inf, zeros)
    radius = jnp.where(knobs.eliminates, jnp.sqrt(knobs.beta), _NEVER) + zeros[0]
    never = zeros.astype(jnp.int32)
    tables = Tables(zeros, evidence, never, never, radius, zeros[0], zeros[0])
    episode = begin(world, layout, jax.random.bits(key_for(knobs.seed, FIRST_EPISODE), (2,)))
    return State(tables, layout, episode, no_tally())


def train(setup: Setup, knobs: Knobs, state: State, start: jax.Array, stop: jax.Array) -> State:
    """Takes the steps numbered from `start` to `stop`."""

    def run_chunk(chunk: jax.Array, carry: Any) -> Any:
        starts = streams(knobs, chunk)

        def one_step(index: jax.Array, carry: Any) -> Any:
            # A step's results are stored at the top of the next. With every read after every
            # write, XLA can prove that the tables need no copy.
            tables, pending, episode, tally = carry
            now = State(_store(setup, tables, *pending), state.layout, episode, tally)
            return now.tables, *_step(setup, knobs, now, scramble(starts, index))

        first, last = (jnp.clip(step - chunk * CHUNK, 0, CHUNK) for step in (start, stop))
        if forms.on_cpu():
            return lax.fori_loop(first, last, one_step, carry)

        def step_if_due(index: jax.Array, carry: Any) -> Any:
            tables, *after = one_step(index, carry)
            keep = functools.partial(jnp.where, (first <= index) & (index < last))
            return tables, *jax.tree.map(keep, tuple(after), carry[1:])

        # As `forms.repeat`, but a step that is not due stores the same entry: no table is copied.
        return lax.fori_loop(0, CHUNK, step_if_due, carry)

    origin = jnp.int32(0)
    unchanged = (origin, origin, _load(state.tables, origin, origin))
    carry = (state.tables, unchanged, state.episode, state.tally)
    tables, pending, episode, tally = lax.fori_loop(
        start // CHUNK, (stop + CHUNK - 1) // CHUNK, run_chunk, carry
    )
    return State(_store(setup, tables, *pending), state.layout, episode, tally)


def play(setup: Setup, knobs: Knobs, state: State, key: jax.Array) -> tuple[jax.Array, ...]:
    def greedy(episode: Episode) -> jax.Array:
        s_t = episode.s_t
        return masked_greedy(read(state.tables.q, s_t), admissible(state.tables, s_t))

    return play_episode(setup.world, state.layout, greedy, knobs.horizon, key)


def masks(tables: Tables) -> jax.Array:
    return never_empty(rule.admits_evidence(tables.evidence, tables.radius))


def audit(setup: Setup, knobs: Knobs, state: State) -> dict[str, jax.Array]:
    visited = state.tables.tries.max(1, keepdims=True) > 0
    return count_pairs(visited, masks(state.tables), setup.world.valid(state.layout))


def _step(setup: Setup, knobs: Knobs, state: State, bits: jax.Array) -> tuple[Any, Episode, Tally]:
    tables, layout, episode, tally = state
    world, s_t = setup.world, episode.s_t
    # The best of random values is a uniform choice, so one reduction serves both kinds of step.
    noise = uniform(scramble(bits[0], jnp.arange(world.num_actions)))
    values = jnp.where(uniform(bits[0]) < knobs.epsilon, noise, read(tables.q, s_t))
    mask = admissible(tables, s_t)
    if world.resets_itself:  # a user's world, whose signal may be noisy or change
        retries = knobs.eliminates & (1 - uniform(bits[0]) <= knobs.retry)
        values = jnp.where(retries, noise - read(tables.tries, s_t), values)
        mask |= retries
    a_t = masked_greedy(values, mask)
    env, s_tp1, r_t, e_t, terminal, over, won = world.step(layout, episode.env, a_t, bits[1:])

    v_tp1 = masked_max(read(tables.q, s_tp1), admissible(tables, s_tp1))
    target = r_t + jnp.where(terminal, 0, knobs.discount * v_tp1)
    old = _load(tables, s_t, a_t)
    if world.resets_itself:
        # After its time limit the state shown is the next episode's, so Q is left alone.
        target = jnp.where(over & ~terminal, old.q, target)
    entry = _learn(setup, knobs, old, target, e_t)

    episode = Episode(env, s_tp1, episode.age + 1, episode.reward_sum + r_t)
    over |= episode.age == knobs.horizon
    tally = tally.plus(over, won, over * episode.reward_sum, e_t)
    return (s_t, a_t, entry), restart_if(over, world, layout, episode, bits[1:]), tally


def _learn(setup: Setup, knobs: Knobs, old: Tables, target: jax.Array, e_t: jax.Array) -> Tables:
    """Returns one pair's entries after a step."""
    tries, refusals = old.tries + 1, old.refusals + e_t

    def widen() -> tuple[jax.Array, ...]:
        gain = counts.log_det_gain(old.tries, knobs.ridge)
        log_det, lost = add_exactly(old.log_det, old.log_det_lost, gain)
        bounds = knobs.noise_bound, knobs.weight_bound, knobs.delta
        radius = confidence_radius(log_det, setup.world.num_actions, knobs.ridge, *bounds)
        return radius, log_det, lost

    confidence, decay = old[4:], 1.0
    if not setup.constant:
        # On a CPU these branches skip a logarithm and a power. Under vmap both sides are scalars.
        confidence = lax.cond(knobs.theory, widen, lambda: old[4:])
        decay = lax.cond(knobs.step_decay > 0, lambda: tries**-knobs.step_decay, lambda: 1.0)
    q = old.q + knobs.learning_rate * decay * (target - old.q)
    weight = knobs.ridge + tries
    evidence = rule.evidence(refusals / weight, weight, knobs.threshold)
    return Tables(q, evidence, tries, refusals, *confidence)


def admissible(tables: Tables, state: jax.Array) -> jax.Array:
    return rule.admits_evidence(read(tables.evidence, state), tables.radius)


def _load(tables: Tables, state: jax.Array, action: jax.Array) -> Tables:
    return Tables(*(read(table, *(state, action)[-table.ndim :]) for table in tables))


def _store(setup: Setup, tables: Tables, s_t: jax.Array, a_t: jax.Array, entry: Tables) -> Tables:
    def stored(table: jax.Array, new: jax.Array) -> jax.Array:
        # A CPU stalls when it reads a whole row just after a write to one of its entries.
        unchanged = setup.constant and table.ndim == 1
        return table if unchanged else write(table, new, *(s_t, a_t)[-table.ndim :])

    return Tables(*map(stored, tables, entry, strict=True))
