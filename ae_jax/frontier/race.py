"""Picks the route that evaluation plays, by what routes really earn when they are followed."""

import dataclasses

from ae_jax.frontier.routes import Route

_RUNNERS = 4
_LEAST_TRIALS = 3


@dataclasses.dataclass(slots=True)
class Runner:
    route: Route
    trials: int = 0
    total: float = 0.0
    squares: float = 0.0

    def bound(self, side: int) -> float:
        """The mean return, plus or minus a margin that is wide until failures have had a chance."""
        if not self.trials:
            return side * float("inf")
        mean = self.total / self.trials
        variance = max(0.0, self.squares / self.trials - mean**2) + mean**2 / (self.trials + 1)
        return mean + side * (variance / self.trials) ** 0.5


class Race:
    def __init__(self) -> None:
        self.runners = [Runner(())]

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
                if runner is not leader
                and runner.trials >= _LEAST_TRIALS
                and (runner.bound(0) < leader.bound(0) or points(runner.route) < points(newcomer))
            ]
            if len(self.runners) == _RUNNERS and behind:
                self.runners.remove(min(behind, key=lambda runner: runner.bound(0)))
            if len(self.runners) < _RUNNERS:
                self.runners.append(Runner(newcomer))
        return max(self.runners, key=lambda runner: runner.bound(1)).route

    def note(self, route: Route, earned: float) -> None:
        for runner in self.runners:
            if runner.route == route:
                runner.trials += 1
                runner.total += earned
                runner.squares += earned**2

    def note_certain(self, route: list, earned: float) -> None:
        """With fixed dice, every step of an episode repeats, so one trial is enough."""
        best = self.runners[0]
        if not best.trials or (earned, -len(route)) > (best.total, -len(best.route)):
            self.runners[0] = Runner(tuple(route), 1, earned, earned**2)


def points(route: Route) -> float:
    return sum(leg.gain for leg in route)


def trimmed(route: Route) -> Route:
    """Drops what follows the last gain."""
    end = max((n + 1 for n, leg in enumerate(route) if leg.gain > 0), default=0)
    return route[:end]
