"""The learned model: a map, the effects and dangers of actions in each place, and visit counts."""

import dataclasses
import heapq
from collections.abc import Collection, Iterable

from ae_jax.agents.frontier.settings import SearchSettings
from ae_jax.agents.frontier.trajectories import Trajectory, Transition, View

Paths = dict[int, tuple[float, Trajectory]]  # to each place, with its cost
Move = tuple[int, int, int]  # a place, an action, and the next place or ANYWHERE

ANYWHERE, ANY_PRESENCE = 0, -1


@dataclasses.dataclass(slots=True)
class Effect:
    """One thing that can be done in a place. Of several actions that do it, the first is kept."""

    step: Transition
    presence: int  # whether the action's objects were held, in the room or absent
    successes: int = 0
    chosen: int = 0  # by exploration


class WorldModel:
    def __init__(self, search: SearchSettings) -> None:
        self._search = search
        self._line_places: dict[int, int] = {}  # of each line of text: its one place, or ANYWHERE
        self._risks: dict[tuple[int, int], list[int]] = {}  # by place and action: tries, deaths
        self.effects: dict[int, dict[tuple[int, ...], Effect]] = {}
        self.losses: dict[int, list[int]] = {}  # of an action that costs an item: tries, deaths
        # An action and its presence, for each effect that moves or takes, and so may do elsewhere
        self.transferable: list[tuple[int, int]] = []
        self.transferred: set[tuple[int, int]] = set()  # by the situation and the action
        self.move_actions: set[int] = set()  # those that have led to another place
        self.no_ops: dict[int, int] = {}  # how often an action did nothing; 0 once it has an effect
        self.retests: dict[int, tuple[bool, bool]] = {}  # by reply: did a repeat differ? refused?
        self._edges: dict[int, list[tuple[float, Transition]]] = {}
        self._paths: dict[int, Paths] = {}
        self.mazes: set[int] = set()  # places that are several rooms which look alike
        self.visits: dict[int, float] = {}  # exploration steps in each place
        self._line_visits: dict[int, int] = {}  # and with each line in view or item held
        self._total_visits = self._visits_at_discovery = 0.0

    def is_local(self, line: int, place: int) -> bool:
        """Whether a line has only been seen here. Others tell of things that move about."""
        if self._line_places.setdefault(line, place) == place:
            return True
        self._line_places[line] = ANYWHERE
        return False

    def local_lines(self, view: View) -> list[int]:
        return [n for n in view.lines if self._line_places.get(n, view.place) == view.place]

    def is_news(self, view: View) -> bool:
        return any(line not in self._line_places for line in (*view.lines, *view.items))

    def record_view(self, view: View) -> None:
        self._line_places.update(dict.fromkeys(view.items, ANYWHERE))
        for line in view.lines:
            self.is_local(line, view.place)

    def record_visit(self, place: int, lines: Iterable[int]) -> float:
        """Returns the place's visits, as a multiple of the mean of all places."""
        for line in lines:
            self._line_visits[line] = self._line_visits.get(line, 0) + 1
        visit = 1 / self._search.frontier_maze_rooms if place in self.mazes else 1
        self.visits[place] = self.visits.get(place, 0) + visit
        self._total_visits += visit
        return self.visits[place] * len(self.visits) / self._total_visits

    def visits_to(self, place: int, line: int) -> float:
        """A cell's visits. With an item they are the place's, but fewer if it was seldom held."""
        home, count = self._line_places.get(line), self._line_visits.get(line, 0)
        if home == place:
            return count
        share = min(1, count / (self._total_visits + 1)) if home == ANYWHERE else 1
        return share**self._search.frontier_item_novelty * self.visits.get(place, 0)

    def record_discovery(self) -> None:
        self._visits_at_discovery = self._total_visits

    @property
    def stagnation(self) -> float:
        """The share of all exploration that has come since the last new cell."""
        return 1 - (self._visits_at_discovery + 1) / (self._total_visits + 1)

    def record_try(self, step: Transition, died: bool) -> None:
        """Counts from an action's first effect or death, since most have neither."""
        key = step.place, step.action
        if risk := self._risks.setdefault(key, [0, 0]) if died else self._risks.get(key):
            risk[0] += 1
            risk[1] += died

    def record_no_op(self, action: int) -> None:
        if (count := self.no_ops.get(action)) != 0:
            self.no_ops[action] = (count or 0) + 1

    def record_effect(self, step: Transition, presence: int) -> None:
        self.no_ops[step.action] = 0
        key: tuple[int, ...] = (step.appears, step.vanishes, step.takes, step.loses)
        if step.next_place != step.place:
            key = (step.next_place,)
            if not step.loses:  # as putting out the light, which only changes what is seen
                self.move_actions.add(step.action)
        elif not any(key):
            key = (step.place, step.action)  # a move among rooms that look alike
        effects = self.effects.setdefault(step.place, {})
        if key not in effects:
            # What an interaction shows varies with what lies about, so one effect stands for all.
            known = ((old.step.action, old.presence) for old in effects.values())
            if len(key) > 1 and (step.action, presence) in known:
                return
            effects[key] = Effect(step, presence)
            self._risks.setdefault((step.place, step.action), [1, 0])
        effects[key].successes += effects[key].step.action == step.action

    def knows(self, place: int, action: int) -> bool:
        return (place, action) in self._risks

    def reliability(self, effect: Effect) -> float:
        return (effect.successes + 1) / (self._risks[effect.step.place, effect.step.action][0] + 1)

    def loss_risk(self, action: int) -> float:
        """The chance of dying soon after an action has cost an item."""
        tries, deaths = self.losses.get(action, (0, 0))
        return deaths / (tries + self._search.frontier_prior_losses)

    def deaths(self, place: int, action: int) -> int:
        return self._risks.get((place, action), (0, 0))[1]

    def deadly_actions(self) -> list[int]:
        return [action for (_, action), (_, deaths) in self._risks.items() if deaths]

    def survival(self, place: int, action: int) -> float:
        risk = self._risks.get((place, action))
        return 1 - risk[1] / (risk[0] + 1) if risk else 1.0

    def rebuild_map(self) -> None:
        """Unreliable and dangerous moves cost more."""
        self._edges, self._paths, self.transferable = {}, {}, []
        for place, effects in self.effects.items():
            for effect in effects.values():
                step, presence = effect.step, effect.presence
                if moves := step.next_place != place:
                    tries, deaths = self._risks[place, step.action]
                    cost = tries + 1 + self._search.frontier_death_cost * deaths
                    self._edges.setdefault(place, []).append((cost / (effect.successes + 1), step))
                if (moves or step.takes) and not step.loses:
                    self.transferable.append((step.action, ANY_PRESENCE if moves else presence))

    def paths_from(self, start: int, blocked: Collection[Move] = ()) -> Paths:
        if blocked:
            return self._dijkstra(start, set(blocked))
        if start not in self._paths:
            self._paths[start] = self._dijkstra(start, set())
        return self._paths[start]

    def _dijkstra(self, start: int, blocked: set[Move]) -> Paths:
        paths: Paths = {}
        queue: list[tuple[float, int, Trajectory]] = [(0.0, start, ())]
        while queue:
            cost, place, path = heapq.heappop(queue)
            if place in paths:
                continue
            paths[place] = cost, path
            for extra, step in self._edges.get(place, ()):
                # All dark rooms are one place, so a lamp put out and lit would lead anywhere.
                if step.next_place in paths or (step.loses and path):
                    continue
                if step[:3] not in blocked and (place, step.action, ANYWHERE) not in blocked:
                    heapq.heappush(queue, (cost + extra, step.next_place, (*path, step)))
        return paths
