"""AE-DQN in the host-side loop, for games and Gymnasium. A state is an id in a table of states."""

import functools
from typing import Any

import jax
import numpy as np

from ae_jax.agents.dqn import aids, algorithm, update
from ae_jax.agents.dqn.batching import in_batches, sizes_for
from ae_jax.agents.dqn.eliminators import AenEliminator, FixedEliminator
from ae_jax.agents.dqn.model import Model, mlp_model, text_model
from ae_jax.agents.dqn.observations import ObservedStates
from ae_jax.agents.dqn.replay import Replay
from ae_jax.agents.dqn.settings import GymSettings, TextSettings, has_word_vectors
from ae_jax.agents.dqn.shared_eliminator import SharedEliminator
from ae_jax.agents.dqn.tables import BLANK, Memo
from ae_jax.agents.dqn.text.leads import Leads
from ae_jax.agents.dqn.text.scenes import text_states
from ae_jax.agents.dqn.text.untried import Untried
from ae_jax.core.jobs import Job, Row
from ae_jax.core.transitions import Transitions
from ae_jax.envs.settings import is_game
from ae_jax.errors import TrainingError
from ae_jax.interfaces import Judgement
from ae_jax.loops.audit import MAX_STATES
from ae_jax.loops.host import Greedy, Player
from ae_jax.loops.knobs import knobs_of

_FIRST_CLEAN_UP = 20_000  # states


def parts_of(job: Job, task: Any) -> tuple[Any, Any, Model]:
    """Returns a job's settings, its table of states and its model."""
    if is_game(job.settings):
        text = job.settings.of(TextSettings)
        states = text_states(text, task, job.agent == "shared")
        return (
            text,
            states,
            text_model(job, text, len(task.commands), states.width, states.num_slots),
        )
    settings = job.settings.of(GymSettings)
    return settings, ObservedStates(task.spaces), mlp_model(job, settings, task.spaces)


class DqnPlayer(Player):
    def __init__(self, job: Job, task: Any, init: Any = update.init) -> None:
        self.num_actions = count = len(task.commands)
        self._settings, self.states, self._model = parts_of(job, task)
        learns = self._trains_aen(job)
        self.replay = Replay(self._settings.replay, self._settings.priority, 1 + learns)
        weights = init(self._model, job.seed, self.states.batch(np.array([BLANK])))
        self._weights = weights if learns else weights._replace(aen=None)
        self._target, self._target_values = update.copy(weights.q.params), Memo((), np.float32)
        self._argmax_and_max = update.argmax_and_max(self._model.q)
        shares_products = has_word_vectors(self._settings) and not self._settings.q_network
        self._batch_sizes = sizes_for(count, shares_products)
        self._everything = FixedEliminator(np.ones(count, bool))
        self.eliminator = self._eliminator_of(job, task)
        self._shaping = aids.Shaping(self._settings)
        self._aids, self._learning_aids = self._aids_of(job)
        self._ids, self._marked = np.zeros(self._settings.games, np.int32), np.zeros(0, np.int32)
        self._next_refit, self._clean_up_at = self._settings.refit_after(0), _FIRST_CLEAN_UP

    def _trains_aen(self, job: Job) -> bool:
        return job.agent in ("ae", "shared")

    def _eliminator_of(self, job: Job, task: Any) -> Any:
        settings, actions = self._settings, np.arange(self.num_actions)
        aen = self._model.aen, lambda: self._weights.aen.params, self.states
        if job.agent == "shared":
            return SharedEliminator(settings, *aen)
        if job.agent == "ae":
            shielded = np.isin(actions, task.fixed if getattr(settings, "shields_fixed", 0) else ())
            knobs = knobs_of(job)
            return AenEliminator(knobs, settings.valid_weight, *aen, self.replay, shielded)
        if job.agent == "oracle":
            return FixedEliminator(np.isin(actions, task.useful))
        return self._everything

    def _aids_of(self, job: Job) -> tuple[list[aids.Aid], dict[str, Any]]:
        """Returns the aids in the order in which they are asked, and by name those that learn."""
        learning: dict[str, Any] = {"visits": self._shaping}
        asked: list[aids.Aid] = []
        if share := getattr(self._settings, "leads", 0):
            asked.append(learning.setdefault("leads", Leads(self.states, share)))
        if job.agent == "shared":
            learning["untried"] = untried = Untried(self.states, self.eliminator.by_words)
            asked += [untried] * self._settings.masks("acting")
        return [*asked, aids.any_action] if self._weights.aen else asked, learning

    def _eliminate(self, use: str) -> Any:
        applies = not self.eliminator.learns or self._settings.masks(use)
        return self.eliminator if applies else self._everything

    def _acting_masks(self, ids: np.ndarray) -> np.ndarray:
        return self._eliminate("acting")(ids)

    def _q(self, params: Any) -> update.Q:
        network, compiled = self._model.q, self._argmax_and_max

        def best(ids: np.ndarray, masks: np.ndarray, part: int) -> np.ndarray:
            def of_batch(ids: np.ndarray, masks: np.ndarray) -> Any:
                masks = masks.T.copy() if network.num_slots else masks
                return compiled[part](params, self.states.batch(ids), masks)

            masks = np.packbits(masks, axis=1) if network.num_slots else masks
            return in_batches(of_batch, self._batch_sizes, ids, masks)

        return update.Q(best)

    def begin(self, slots: np.ndarray, openings: Any, rng: np.random.Generator) -> None:
        self._ids[slots] = self.states.after(np.full(len(slots), BLANK), openings)

    def act(self, slots: slice, step: int, rng: np.random.Generator) -> list[int]:
        if len(self.states) >= self._clean_up_at:
            self._forget_unused_states()
        s = self._settings
        epsilon = algorithm.epsilon_at(np.int64(step), s.epsilon_after, s.epsilon_steps, s.epsilon)
        draw = functools.partial(aids.random_actions, self._aids, s.unmasked_exploration, rng)
        q, eliminate = self._q(self._weights.q.params), self._acting_masks
        ids = self._ids[slots]
        noise = rng.random((3, len(ids)))
        return algorithm.act(ids, q, eliminate, epsilon, noise[0], draw, noise[1:].T).tolist()

    def learn(self, start: int, stop: int, rng: np.random.Generator) -> None:
        settings = self._settings
        if stop - start < settings.games:  # a last, partial round is never saved
            return
        if start >= self._next_refit:
            if self._weights.aen:
                self.eliminator.refit()
                self._target_values.clear()
            self._next_refit = settings.refit_after(start)
        if start < max(1, settings.learn_after):
            return
        if count := stop // settings.update_every - start // settings.update_every:
            self._update(count, rng)
        if stop // settings.target_every > start // settings.target_every:
            self._target = update.copy(self._weights.q.params)
            self._target_values.clear()

    def targets(self, places: np.ndarray) -> np.ndarray:
        steps = self.replay.at(places)
        return algorithm.targets(
            steps,
            self._q(self._target),
            self._eliminate("targets"),
            self._settings.discount,
            cached=lambda value: functools.partial(self._target_values, value),
            shaped=self._shaping.of(steps),
        )

    def _update(self, count: int, rng: np.random.Generator) -> None:
        size, steps, samplers = self._settings.batch, self.replay.steps, self.replay.samplers
        # The targets of all these updates come from frozen networks, so they are found at once.
        places = samplers[0].sample(rng, count * size)
        targets = self.targets(places)

        def examples(places: np.ndarray, targets: np.ndarray) -> update.Examples:
            states = self.states.batch(steps.s_tm1[places])
            return update.Examples(states, steps.a_tm1[places], targets.astype(np.float32))

        (descend_q, descend_aen), (q, aen) = update.descents(self._model), self._weights
        for start in range(0, count * size, size):
            drawn = [places[start : start + size]]
            q, *errors = descend_q(q, examples(drawn[0], targets[start : start + size]))
            if aen:
                drawn.append(samplers[1].sample(rng, size))
                aen, missed = descend_aen(aen, examples(drawn[1], steps.refused[drawn[1]]))
                errors.append(missed)
            self._weights = update.Weights(q, aen)
            if not self._settings.priority and start + size < len(places):
                continue  # without waiting for an accelerator; a NaN will still be there
            for sampler, chosen, error in zip(samplers, drawn, errors, strict=True):
                sampler.note_errors(chosen, self._finite(error))

    def _finite(self, errors: Any) -> np.ndarray:
        if not np.isfinite(errors := np.asarray(errors)).all():
            raise TrainingError(
                f"The loss turned NaN or infinite at step {self.replay.added:,}. "
                "Lower the learning rates."
            )
        return errors

    def observe(self, slots: slice, actions: list[int], outcomes: Any) -> bool:
        columns = outcomes[0]._make(zip(*outcomes, strict=True))
        r_t, refused, terminal, fault = map(
            np.array, (columns.reward, columns.refused, columns.terminal, columns.fault)
        )
        s_tm1 = self._ids[slots].copy()
        s_t = self._ids[slots] = np.where(fault, s_tm1, self.states.after(s_tm1, outcomes))
        r_t, a_tm1 = self._settings.scaled(r_t), np.array(actions, np.int32)
        # A command that hangs the game is as pointless as a refused one.
        self.store(Transitions(s_tm1, a_tm1, r_t, s_t, refused | fault, terminal))
        return False

    def store(self, steps: Transitions) -> None:
        self.replay.add(steps)
        self.eliminator.observe(steps.s_tm1, steps.a_tm1, steps.refused)
        for aid in self._learning_aids.values():
            aid.observe(steps)

    def _forget_unused_states(self) -> None:
        """Drops the states that nothing names any more, and renumbers all in place."""
        references = [self.replay.steps.s_tm1, self.replay.steps.s_t, self._ids, self._marked]
        used = np.zeros(len(self.states), bool)
        used[BLANK] = True
        for ids in references:
            used[ids] = True
        self.states.keep(np.flatnonzero(used))
        self._shaping.keep(used)
        renumbered = np.cumsum(used) - 1
        for ids in references:
            ids[:] = renumbered[ids]
        self.eliminator.keep(used)
        self._target_values.clear()
        self._clean_up_at = max(_FIRST_CLEAN_UP, len(self.states) * 3 // 2)

    def greedy(self, rng: np.random.Generator) -> Greedy:
        q, memo = self._q(self._weights.q.params), Memo((), np.int32)
        eliminate, epsilon = self._eliminate("acting"), self._settings.eval_epsilon

        def greedy(states: list[Any], seen: Any) -> tuple[list[Any], list[int]]:
            ids = self.states.after(np.array([state or BLANK for state in states]), seen)
            actions = memo(lambda s: q.argmax(s, eliminate(s)), ids)
            for slot in np.flatnonzero(rng.random(len(ids)) < epsilon):
                actions[slot] = rng.choice(np.flatnonzero(eliminate(ids[slot, None])))
            return ids.tolist(), actions.tolist()

        return greedy

    def mask(self, memory: Any, seen: Any) -> np.ndarray:
        return self._eliminate("acting")(np.array([memory]))[0]

    def judge(self, observations: Any) -> Judgement:
        ids = np.full(len(observations), BLANK)
        for row, history in enumerate(observations):
            for seen in history[-self._settings.frames :]:
                ids[row] = self.states.after(ids[row, None], [seen])[0]
        return self.judge_states(ids)

    def judge_states(self, ids: np.ndarray) -> Judgement:
        def values(ids: np.ndarray) -> Any:
            return update.outputs(self._model.q, self._weights.q.params, self.states.batch(ids))

        judged = in_batches(values, (1, 32), ids), np.array(self._eliminate("acting")(ids))
        if not self.eliminator.learns:
            return Judgement(*judged)
        verdicts = (self.eliminator.judge(state, np.arange(self.num_actions)) for state in ids)
        return Judgement(*judged, *map(np.array, list(zip(*verdicts, strict=True))[1:]))

    def mark(self, slot: int) -> None:
        self._marked = np.append(self._marked, self._ids[slot])[-MAX_STATES:]

    def marked_masks(self) -> np.ndarray:
        return self.eliminator(self._marked)

    def details(self) -> Row:
        return self.states.coverage()

    def _parts(self) -> dict[str, Any]:
        parts = {"states": self.states, "replay": self.replay, "mask": self.eliminator}
        return parts | {"target_values": self._target_values} | self._learning_aids

    def state(self) -> dict[str, Any]:
        return {name: part.state() for name, part in self._parts().items()} | {
            "weights": self._weights,
            "target": self._target,
            "ids": self._ids,
            "marked": self._marked,
            "next_refit": self._next_refit,
            "clean_up_at": self._clean_up_at,
        }

    def load(self, state: dict[str, Any]) -> None:
        self._weights, self._target = jax.device_put((state["weights"], state["target"]))
        self._ids, self._marked = state["ids"], state["marked"]
        self._next_refit, self._clean_up_at = int(state["next_refit"]), int(state["clean_up_at"])
        for name, part in self._parts().items():
            part.load(state[name])
