"""PPO in the compiled loop: for one seed, its episodes, rollouts and mask as pure functions."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from ae_jax.agents.calibrated import mask_learner, with_bound
from ae_jax.agents.ppo import algorithm
from ae_jax.agents.ppo.algorithm import Mlp, Networks, Rollout
from ae_jax.agents.ppo.settings import PpoSettings
from ae_jax.core import snapshots
from ae_jax.core.arrays import unchanged
from ae_jax.core.indexing import write
from ae_jax.core.jobs import Arrays, Job
from ae_jax.core.keys import key_of
from ae_jax.elimination import MaskLearner, never_empty
from ae_jax.elimination.choice import greedy_rows
from ae_jax.envs import pure
from ae_jax.envs.opening import stored_task, world_of
from ae_jax.envs.pure import Episode, World
from ae_jax.envs.spaces import Spaces
from ae_jax.errors import UserError
from ae_jax.interfaces import Judgement, Lane
from ae_jax.loops.audit import count_pairs
from ae_jax.loops.compiled import CompiledLoop, truth_of
from ae_jax.loops.knobs import Knobs, Tally, no_tally, streams


class Setup(NamedTuple):
    """All that decides the compiled code. The numeric settings are read from the knobs."""

    world: World
    settings: PpoSettings
    networks: Networks
    mask: str
    learner: MaskLearner


class State(NamedTuple):
    params: Networks
    optimizer_state: Any
    learned: Any  # the mask of `ae`, or None
    rollout: Rollout
    layout: Any
    games: Episode
    tally: Tally


def _networks(settings: PpoSettings, spaces: Spaces) -> Networks:
    mlp = functools.partial(Mlp, spaces.size if spaces.states else 0, settings.hidden)
    return Networks(mlp(spaces.actions.combinations), mlp(1))


def init(setup: Setup, knobs: Knobs) -> State:
    world, settings, networks, mask, learner = setup
    blank, keys = world.spaces.blank()[None], jax.random.split(jax.random.key(knobs.seed), 3)
    params = Networks(networks.actor.init(keys[0], blank), networks.critic.init(keys[1], blank))
    numbers = jnp.zeros((settings.rollout, settings.games))
    seen, flags = jnp.zeros((*numbers.shape, blank.size), blank.dtype), numbers.astype(bool)
    masks = jnp.zeros((*numbers.shape, world.num_actions), bool)
    return State(
        params,
        algorithm.OPTIMIZER.init(params),
        learner.init(keys[2], blank) if mask == "ae" else None,
        Rollout(seen, masks, numbers.astype(jnp.int32), numbers, numbers, seen, *[flags] * 3),
        *pure.first_episodes(world, knobs.seed, knobs.signal_noise, settings.games),
        no_tally(),
    )


def _masks(setup: Setup, knobs: Knobs, state: State, games: Episode, key: Any = None) -> jax.Array:
    if setup.mask == "ae":
        return with_bound(setup.learner, knobs).masks(state.learned, games.rows, key)
    if setup.mask == "oracle":
        return never_empty(jax.vmap(functools.partial(setup.world.mask, state.layout))(games.env))
    return jnp.ones((len(games.age), setup.world.num_actions), bool)


def train(setup: Setup, knobs: Knobs, state: State, start: jax.Array, stop: jax.Array) -> State:
    """Takes the steps from `start`, a multiple of `games`, to `stop`."""
    settings, games = setup.settings, setup.settings.games
    stream = key_of(streams(knobs, jnp.int32(0))[:2])

    def one_round(number: jax.Array, state: State) -> State:
        acting, learning = jax.random.split(jax.random.fold_in(stream, number))
        played = number * games + jnp.arange(games) < stop
        state = _play_round(setup, knobs, state, number % settings.rollout, played, acting)

        def update(trained: Any) -> Any:
            return algorithm.update(
                setup.networks, settings, knobs, trained, state.rollout, learning
            )

        due = ((number + 1) % settings.rollout == 0) & played[-1]
        params, optimizer_state = lax.cond(due, update, unchanged, state[:2])
        return state._replace(params=params, optimizer_state=optimizer_state)

    return lax.fori_loop(start // games, (stop + games - 1) // games, one_round, state)


def _play_round(setup: Setup, knobs: Knobs, state: State, time: Any, played: Any, key: Any) -> Any:
    retrying, choosing, stepping = jax.random.split(key, 3)
    s_tm1, masks = state.games.rows, _masks(setup, knobs, state, state.games, retrying)
    log_p = algorithm.log_probs(setup.networks.actor, state.params.actor, s_tm1, masks)
    actions = greedy_rows(log_p + jax.random.gumbel(choosing, log_p.shape), masks)
    bits = jax.random.bits(stepping, (len(actions), 2))
    games, steps, ends = pure.play_round(
        setup.world, state.layout, state.games, actions, knobs.horizon, bits
    )
    log_prob = log_p[jnp.arange(len(actions)), actions]
    new = Rollout(s_tm1, masks, actions, log_prob, *steps[2:4], steps.terminal, *ends[:2])
    if state.learned is not None:
        taught = s_tm1, jnp.where(played, actions, -1), steps.refused
        state = state._replace(
            learned=with_bound(setup.learner, knobs).update(state.learned, *taught)
        )
    return state._replace(
        rollout=jax.tree.map(lambda held, row: write(held, row, time), state.rollout, new),
        games=games,
        tally=state.tally.with_round(played, ends, steps.refused),
    )


def play(setup: Setup, knobs: Knobs, state: State, key: jax.Array) -> tuple[jax.Array, ...]:
    def greedy(episode: Episode) -> jax.Array:
        games = jax.tree.map(lambda leaf: leaf[None], episode)
        masks = _masks(setup, knobs, state, games)
        return algorithm.log_probs(
            setup.networks.actor, state.params.actor, games.rows, masks
        ).argmax()

    return pure.play_episode(setup.world, state.layout, greedy, knobs.horizon, key)


def audit(setup: Setup, knobs: Knobs, state: State) -> dict[str, jax.Array]:
    masks = _masks(setup, knobs, state, state.games)
    valid = truth_of(setup.world, knobs, state.layout, state.games)
    counts = count_pairs(jnp.ones((len(masks), 1), bool), masks, valid)
    return counts | {"weights": optax.tree.sum(state.params)}  # not finite after a NaN loss


class CompiledPpo(CompiledLoop):
    def __init__(self, jobs: list[Job], lane: Lane) -> None:
        job, settings = jobs[0], lane.program.of(PpoSettings)
        world, self.stride = world_of(job), settings.games
        networks, learner = _networks(settings, world.spaces), mask_learner(job, world.spaces)
        setup = Setup(world, settings, networks, job.agent, with_bound(learner, settings))
        super().__init__(jobs, sys.modules[__name__], setup, lane.size)


def policy(job: Job, saved: Arrays) -> Callable[[Any], Judgement]:
    """Its values are the actor's logits."""
    if job.agent == "oracle":
        raise UserError("PPO's `oracle` needs the environment's own mask. Use evaluate to play it.")
    spaces = stored_task(job, saved).spaces
    actor, learner = (
        _networks(job.settings.of(PpoSettings), spaces).actor,
        mask_learner(job, spaces),
    )

    def loaded(part: Any, prefix: str) -> Any:
        template = jax.eval_shape(part.init, jax.random.key(0), spaces.blank()[None])
        return jax.device_put(snapshots.unflatten(template, saved, prefix))

    def judge(params: Any, learned: Any, rows: jax.Array) -> Judgement:
        logits = jnp.asarray(actor.apply(params, rows))
        if learned is None:
            return Judgement(logits, jnp.ones(logits.shape, bool))
        return Judgement(logits, *learner.judge(learned, rows))

    learned = loaded(learner, "learned.") if job.agent == "ae" else None
    return jax.tree_util.Partial(judge, loaded(actor, "params.actor."), learned)
