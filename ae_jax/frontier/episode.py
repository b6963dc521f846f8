"""One training episode: where it stands, and its trail, which is its way here less the waste."""

import dataclasses

from ae_jax.frontier.archive import Fact
from ae_jax.frontier.routes import Follower, Leg, Route, View, view_of


@dataclasses.dataclass(slots=True)
class Episode:
    look: str
    inventory: str
    view: View
    follower: Follower | None = None  # None while it explores
    returning: bool = True
    judged: Fact | None = None  # the fact whose own route it follows
    racing: bool = False
    joins: Route = ()  # a second route, to go on with after the first
    goal: tuple[int, ...] = ()  # the reward that it is on its way to
    patience: int = 0  # steps left to explore
    earned: float = 0.0
    testing: tuple[int, ...] = ()  # an action to repeat, and the remark that it got
    unseen: list[Fact] = dataclasses.field(default_factory=list)  # changes that no look shows
    played: list[Leg] = dataclasses.field(default_factory=list)
    collected: list[tuple[int, ...]] = dataclasses.field(default_factory=list)
    trail: list[Leg] = dataclasses.field(default_factory=list)
    # Before each leg of the trail and after the last: what names the state, and these three.
    states: list[int] = dataclasses.field(default_factory=lambda: [0])
    marks: list[tuple[int, float, float]] = dataclasses.field(default_factory=lambda: [(0, 0, 1)])

    def see(self, look: str, inventory: str) -> None:
        self.look, self.inventory, self.view = look, inventory, view_of(look, inventory)

    def extend(self, leg: Leg, change: int, safety: float) -> None:
        """Adds a leg, or drops the loop that it closes.

        `change` names what the leg did to the world, in such a way that undoing it cancels it.
        """
        world, worth, alive = self.marks[-1]
        world ^= change
        state = hash((self.view.look, self.view.items, world))
        if leg.gain <= 0 and state in self.states:
            start = self.states.index(state)
            if sum(old.gain for old in self.trail[start:]) + leg.gain == 0:
                del self.trail[start:], self.states[start + 1 :], self.marks[start + 1 :]
                return
        self.trail.append(leg)
        self.states.append(state)
        self.marks.append((world, worth + alive * safety * leg.gain, alive * safety))
