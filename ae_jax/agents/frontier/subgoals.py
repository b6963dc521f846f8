"""Subgoals: the rewards that have been found, their preconditions, and what items are good for."""

import dataclasses
from collections.abc import Container

from ae_jax.agents.frontier.trajectories import Transition, View
from ae_jax.elimination.wording import ABSENT, HELD

Key = tuple[int | str, ...]
Achievements = dict[int, Transition]  # the step that took each item or did each action, in order


@dataclasses.dataclass(slots=True)
class Attempts:
    tries: int = 0
    successes: int = 0

    @property
    def success_rate(self) -> float:
        return (self.successes + 1) / (self.tries + 2)


@dataclasses.dataclass(slots=True)
class Subgoal:
    """A transition that is rewarded, takes an item, or is proposed."""

    step: Transition
    preconditions: Achievements  # those that came before it every time
    presence: int = 0
    in_exploration: Attempts = dataclasses.field(default_factory=Attempts)
    in_returns: Attempts = dataclasses.field(default_factory=Attempts)

    def reached_after(self, achieved: Achievements) -> None:
        self.preconditions = {n: step for n, step in self.preconditions.items() if n in achieved}


class Subgoals:
    def __init__(self) -> None:
        self.known: list[Subgoal] = []
        self.numbers: dict[Key, int] = {}  # among the known, by each key and transition of a reward
        self.rewarded_items: set[int] = set()  # those that paid when taken
        self.taken_together: dict[Key, tuple[int, ...]] = {}  # by a step that took several items
        self.drops: dict[int, int] = {}  # for each item, an action that puts it down

    def achievements(self, step: Transition) -> tuple[int, ...]:
        """Returns the items that a step takes, or else its action, unless it is a move."""
        if step.takes:
            return self.taken_together.get((step.place, step.action, step.takes), (step.takes,))
        return (step.action,) if step.next_place == step.place else ()

    def record_items(self, step: Transition, before: View, after: View, objects: int) -> None:
        taken = tuple(item for item in after.items if item not in before.items)
        lost = sum(item not in after.items for item in before.items)
        if len(taken) > 1:
            self.taken_together[step.place, step.action, step.takes] = taken
        elif taken and step.reward > 0:
            self.rewarded_items.add(step.takes)
        put_down = not (taken or step.reward) and after.look != before.look
        if put_down and lost == objects == 1 < len(before.items):
            self.drops.setdefault(step.loses, step.action)

    def _keys(self, step: Transition, presence: int) -> list[Key]:
        """A game pays a reward once, so two transitions that share a key are the same subgoal."""
        action_here: Key = "action here", step.place, step.action
        if step.next_place != step.place:
            return [("entering", step.next_place, step.reward), action_here]
        if step.loses and not step.takes and presence & HELD:
            return [action_here, ("given here", step.place, step.loses)]
        keys: list[Key] = [("found here", step.place, step.reward)]
        if 0 < presence < ABSENT:  # else, as `take all`, it may earn as much elsewhere
            keys += [("action", step.action, step.reward), action_here]
        if step.takes and len(self.achievements(step)) == 1:
            keys.append(("item", step.takes, step.reward))
        return keys

    def number_of(self, step: Transition, presence: int) -> int:
        """A reward that is new gets the next free number."""
        known = (self.numbers[key] for key in self._keys(step, presence) if key in self.numbers)
        return next(known, len(self.known))

    def record_reward(self, step: Transition, presence: int, achieved: Achievements) -> int:
        """Returns the subgoal's number."""
        number = self.number_of(step, presence)
        if number == len(self.known):
            self.known.append(Subgoal(step, dict(achieved), presence))
        for key in (*self._keys(step, presence), tuple(step)):
            self.numbers.setdefault(key, number)
        goal = self.known[number]
        goal.reached_after(achieved)
        if step.reward > goal.step.reward:
            goal.step, goal.presence = step, presence
        return number

    def uncollected(self, collected: Container[int | None]) -> list[tuple[int, Subgoal]]:
        return [pair for pair in enumerate(self.known) if pair[0] not in collected]

    def drops_for(self, items: tuple[int, ...]) -> list[int]:
        return [self.drops[item] for item in items if item in self.drops]
