"""Picks the route that evaluation plays, by what routes really earn when they are followed."""

import dataclasses

from ae_jax.frontier.routes import Leg, Route, points

_RUNNERS = 4
_LEAST_TRIALS = 3


@dataclasses.dataclass(slots=True)
class Runner:
    route: Route
    trials: int = 0
    total: float = 0.0
    squares: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / max(1, self.trials)

    def bound(self, side: int) -> float:
        """The mean return, plus or minus a margin that is wide until failures have had a chance."""
        if not self.trials:
            return side * float("inf")
        mean = self.mean
        variance = max(0.0, self.squares / self.trials - mean**2) + mean**2 / (self.trials + 1)
        return mean + side * (variance / self.trials) ** 0.5

    def is_behind(self, leader: "Runner", newcomer: Route) -> bool:
        if self.trials < _LEAST_TRIALS:
            return self.bound(1) < leader.mean
        return self.mean < leader.mean or points(self.route) < points(newcomer)


class Race:
    def __init__(self) -> None:
        self.runners = [Runner(())]  # at first it does nothing

    @property
    def leader(self) -> Runner:
        return max(self.runners, key=lambda runner: runner.bound(-1))

    def next_route(self, newcomer: Route) -> Route:
        """Returns the route to try. The newcomer takes the place of one that has fallen behind."""
        leader = self.leader
        if all(runner.route != newcomer for runner in self.runners):
            behind = [
                runner
                for runner in self.runners
                if runner is not leader and runner.is_behind(leader, newcomer)
            ]
            if len(self.runners) == _RUNNERS and behind:
                self.runners.remove(min(behind, key=lambda runner: runner.mean))
            if len(self.runners) < _RUNNERS:
                self.runners.append(Runner(newcomer))
        return max(self.runners, key=lambda runner: runner.bound(1)).route

    def note(self, route: Route, earned: float) -> None:
        for runner in self.runners:
            if runner.route == route:
                runner.trials += 1
                runner.total += earned
                runner.squares += earned**2

    def note_certain(self, route: list[Leg], earned: float) -> None:
        """With fixed dice, every step of an episode repeats, so one trial is enough."""
        best = self.runners[0]
        if not best.trials or (earned, -len(route)) > (best.total, -len(best.route)):
            self.runners[0] = Runner(tuple(route), 1, earned, earned**2)
