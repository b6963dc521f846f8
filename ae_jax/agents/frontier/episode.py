"""One training episode: its phase, and its trajectory, which is its history less the waste."""

import dataclasses
from dataclasses import field

from ae_jax.agents.frontier.archive import Cell
from ae_jax.agents.frontier.subgoals import Achievements
from ae_jax.agents.frontier.trajectories import (
    Follower,
    Trajectory,
    Transition,
    View,
    score_of,
    view_of,
)

type Retest = tuple[int, ...]  # nothing; or an action to repeat, its last reply, and its repeats


@dataclasses.dataclass(slots=True)
class Episode:
    look: str
    inventory: str
    view: View = field(init=False)
    follower: Follower | None = None  # None while it explores
    returning: bool = True  # it is in the return phase, and not just navigating
    target: Cell | None = None  # the cell whose trajectory it follows unchanged
    is_trial: bool = False  # of a candidate for the evaluation policy
    splice: Trajectory = ()  # a second trajectory, to go on with when the budget runs out
    exploiting: bool = False  # its cell was selected by value, and not by novelty
    improved: bool = False  # it is exploiting and has just scored, so it may go to a far subgoal
    replans: bool = False  # the map fills the gaps in its plan
    subgoal: int | None = None  # the number of the subgoal that it is on its way to
    baseline: int = 0  # the score that it would have without that subgoal
    drops_left: int = 0  # how many items it may still put down for it
    overloaded: bool = False  # it is to put one down now
    budget: int = 0  # steps left to explore
    score: int = 0
    total_reward: float = 0.0  # if it did nothing more
    retest: Retest = ()
    hidden: list[Cell] = field(default_factory=list)  # its changes that no look shows
    collected: set[int] = field(default_factory=set)  # the numbers of its subgoals
    achieved: Achievements = field(default_factory=dict)
    blocked: list[tuple[int, int, int]] = field(default_factory=list)  # the moves that failed it
    losses: list[tuple[int, int]] = field(default_factory=list)  # times, actions that cost items
    history: list[Transition] = field(default_factory=list)
    trajectory: list[Transition] = field(default_factory=list)
    # Before each step of the trajectory, and after the last: a hash of the state; and a hash of all
    # changes to the world, the expected score, and the chance of being alive.
    states: list[int] = field(default_factory=list)
    totals: list[tuple[int, float, float]] = field(default_factory=lambda: [(0, 0.0, 1.0)])
    pressed: bool = False  # its last step of exploration was too promising to count as a visit
    # The replies to the steps that end the trajectory, and that may have changed nothing
    doubts: list[int] = field(default_factory=list)
    trial: Trajectory = ()  # the candidate that it tries
    uncut: list[Transition] = field(default_factory=list)  # the trajectory, were none dropped

    def __post_init__(self) -> None:
        self.see(self.look, self.inventory)
        self.states = self.states or [self._state(0)]

    def see(self, look: str, inventory: str) -> None:
        self.look, self.inventory, self.view = look, inventory, view_of(look, inventory)

    def renew_budget(self, steps: int) -> None:
        if not self.splice:
            self.budget = max(self.budget, steps)

    def aim_for(self, subgoal: int, baseline: int, drops: int) -> None:
        self.subgoal, self.baseline, self.drops_left = subgoal, baseline, drops

    def _state(self, world: int) -> int:
        return hash((self.view.look, self.view.items, world))

    def drop_doubts(self, keep: int = 0) -> None:
        """Drops the first of the doubtful steps that end the trajectory."""
        if (count := len(self.doubts) - keep) > 0:
            first = len(self.trajectory) - len(self.doubts)
            for step in self.trajectory[first : first + count]:
                if self.achieved.get(step.action) is step:
                    del self.achieved[step.action]
            del self.trajectory[first : first + count], self.doubts[:count]
            after_them = slice(first + 1, first + 1 + count)
            del self.states[after_them], self.totals[after_them]

    def extend(self, step: Transition, change: int, survival: float) -> bool:
        """Adds a step, or else drops the loop that it closes. Undoing a change has its hash."""
        self.uncut.append(step)
        world, expected, alive = self.totals[-1]
        world ^= change
        state = self._state(world)
        if state in self.states:
            start = self.states.index(state)
            if score_of(self.trajectory[start:]) + step.reward == 0:
                del self.trajectory[start:], self.states[start + 1 :], self.totals[start + 1 :]
                return False
        self.trajectory.append(step)
        self.states.append(state)
        self.totals.append((world, expected + alive * survival * step.reward, alive * survival))
        return True
