"""One training episode: where it stands, and its trail, which is its way here less the waste."""

import dataclasses
from dataclasses import field

from ae_jax.frontier.archive import Fact
from ae_jax.frontier.rewards import Deeds
from ae_jax.frontier.routes import Follower, Leg, Route, View, points, view_of

PATIENCE = 40  # steps of exploring, after a return and after each discovery
_SPARE_DROPS = 3


@dataclasses.dataclass(slots=True)
class Episode:
    look: str
    inventory: str
    view: View = field(init=False)
    follower: Follower | None = None  # None while it explores
    returning: bool = True  # and not just on a trip
    judged: Fact | None = None  # the fact whose own route it follows
    racing: bool = False
    joins: Route = ()  # a second route, to go on with when patience runs out
    ambitious: bool = False  # it returned for a high rank, and not for novelty
    eager: bool = False  # it is ambitious and has just gained, so it may go on to a far reward
    guided: bool = False  # the map fills the gaps in its route
    goal: int | None = None  # the number of the reward that it is on its way to
    to_beat: int = 0  # the points that it would have without that reward
    spare_drops: int = 0  # how many items it may still put down for it
    overloaded: bool = False  # it is to put one down now
    patience: int = 0  # steps left to explore
    earned: int = 0
    result: float = 0.0  # its return, if it did nothing more
    testing: tuple[int, ...] = ()  # an action to repeat, and the remark that it got
    unseen: list[Fact] = field(default_factory=list)  # its changes that no look shows
    collected: set[int] = field(default_factory=set)  # the numbers of its rewards
    done: Deeds = field(default_factory=dict)
    barred: list[tuple[int, int, int]] = field(default_factory=list)  # the moves that failed it
    losses: list[tuple[int, int]] = field(default_factory=list)  # steps, commands that cost items
    played: list[Leg] = field(default_factory=list)
    trail: list[Leg] = field(default_factory=list)
    # Before each leg of the trail, and after the last: a name for the state; and a name for all
    # changes to the world, the points to expect, and the chance of being alive.
    states: list[int] = field(default_factory=list)
    marks: list[tuple[int, float, float]] = field(default_factory=lambda: [(0, 0.0, 1.0)])

    def __post_init__(self) -> None:
        self.see(self.look, self.inventory)
        self.states = self.states or [self._state(0)]

    def see(self, look: str, inventory: str) -> None:
        self.look, self.inventory, self.view = look, inventory, view_of(look, inventory)

    def take_heart(self) -> None:
        if not self.joins:
            self.patience = max(self.patience, PATIENCE)

    def aim_for(self, reward: int, to_beat: int) -> None:
        self.goal, self.to_beat, self.spare_drops = reward, to_beat, _SPARE_DROPS

    def _state(self, world: int) -> int:
        return hash((self.view.look, self.view.items, world))

    def extend(self, leg: Leg, change: int, safety: float) -> None:
        """Adds a leg, or drops the loop that it closes.

        `change` names what the leg did to the world, in such a way that undoing it cancels it.
        """
        world, worth, alive = self.marks[-1]
        world ^= change
        state = self._state(world)
        if state in self.states:
            start = self.states.index(state)
            if points(self.trail[start:]) + leg.gain == 0:
                del self.trail[start:], self.states[start + 1 :], self.marks[start + 1 :]
                return
        self.trail.append(leg)
        self.states.append(state)
        self.marks.append((world, worth + alive * safety * leg.gain, alive * safety))
