"""A user's `HostAgent` as a `Player`. It keeps the observations, so that the agent need not."""

from typing import Any

import jax
import numpy as np

from ae_jax.agents.host_agent import HostAgent
from ae_jax.core import snapshots
from ae_jax.core.jobs import Job
from ae_jax.core.transitions import Transitions
from ae_jax.elimination.choice import greedy_rows, never_empty
from ae_jax.envs.settings import is_game, sizes_of
from ae_jax.envs.spaces import unflattened
from ae_jax.errors import TrainingError
from ae_jax.interfaces import Judgement
from ae_jax.loops.audit import MAX_STATES
from ae_jax.loops.host import Greedy, Player

_SHOWN = ("look", "inventory", "reply", "score")


class OwnPlayer(Player):
    def __init__(self, job: Job, task: Any) -> None:
        self._spaces = None if is_game(job.settings) else task.spaces
        self._name, self._count = job.agent, len(task.commands)
        sizes = vars(sizes_of(job.settings)) if self._spaces else {"num_actions": self._count}
        self.agent: HostAgent = job.own("agent")(job.settings | sizes, task.commands, job.seed)
        self._structure: Any = jax.tree.structure(self.agent.state())
        self._seen: list[Any] = [None] * job.settings.games
        self._marked: list[Any] = []

    def _shown(self, outcomes: Any) -> list[Any]:
        if self._spaces:
            return [outcome.observation for outcome in outcomes]
        return [{name: getattr(outcome, name) for name in _SHOWN} for outcome in outcomes]

    def _batch(self, seen: Any) -> Any:
        if not self._spaces:
            return [dict(one) for one in seen]
        rows = np.array(seen, np.int32 if self._spaces.states else np.float32)
        return unflattened(self._spaces.layout, rows)

    def begin(self, slots: np.ndarray, openings: Any, rng: np.random.Generator) -> None:
        for slot, seen in zip(slots.tolist(), self._shown(openings), strict=True):
            self._seen[slot] = seen

    def act(self, slots: slice, step: int, rng: np.random.Generator) -> list[int]:
        count = len(seen := self._seen[slots])
        actions = np.asarray(self.agent.act(self._batch(seen), rng))
        whole = actions.shape == (count,) and actions.dtype.kind in "iu"
        if not (whole and 0 <= actions.min() <= actions.max() < self._count):
            raise TrainingError(
                f"{self._name}.act must return {count} whole numbers below {self._count}, not "
                f"{actions!r}."
            )
        return actions.tolist()

    def observe(self, slots: slice, actions: list[int], outcomes: Any) -> bool:
        before, after = self._seen[slots], self._shown(outcomes)
        self._seen[slots] = after
        r_t, refused, terminal = map(
            np.array,
            zip(*((o.reward, o.refused or o.fault, o.terminal) for o in outcomes), strict=True),
        )
        s_tm1, s_t = self._batch(before), self._batch(after)
        self.agent.observe(Transitions(s_tm1, np.array(actions), r_t, s_t, refused, terminal))
        return False

    def _judge(self, seen: Any) -> Judgement:
        judged, shape = self.agent.judge(self._batch(seen)), (len(seen), self._count)
        if not isinstance(judged, Judgement) or {*map(np.shape, judged[:2])} != {shape}:
            raise TrainingError(
                f"{self._name}.judge must return a Judgement whose values and mask have the shape "
                f"{shape}."
            )
        return judged._replace(mask=never_empty(np.asarray(judged.mask, bool)))

    def judge(self, observations: Any) -> Judgement:
        last = observations if self._spaces else self._shown(h[-1] for h in observations)
        return self._judge(last)

    def greedy(self, rng: np.random.Generator) -> Greedy:
        def greedy(memories: list[Any], seen: Any) -> tuple[list[Any], list[int]]:
            return memories, greedy_rows(*self._judge(self._shown(seen))[:2]).tolist()

        return greedy

    def mask(self, memory: Any, seen: Any) -> np.ndarray:
        return self._judge(self._shown([seen])).mask[0]

    def mark(self, slot: int) -> None:
        self._marked = [*self._marked, self._seen[slot]][-MAX_STATES:]

    def marked_masks(self) -> np.ndarray:
        return self._judge(self._marked).mask

    def state(self) -> dict[str, Any]:
        if self._structure != jax.tree.structure(own := self.agent.state()):
            raise TrainingError(
                f"{self._name}.state() has changed its structure, so a resume would lose a part. "
                "Keep what grows in one array."
            )
        plain = jax.tree.map(lambda x: np.asarray(x).tolist(), [self._seen, self._marked])
        return {"own": own, "seen": snapshots.pack(plain)}

    def load(self, state: dict[str, Any]) -> None:
        self.agent.load(state["own"])
        self._seen, self._marked = snapshots.unpack(state["seen"])
