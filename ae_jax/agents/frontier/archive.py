"""Go-Explore's archive: the best trajectory to each cell, and the selection of cells."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from ae_jax.agents.frontier.settings import SearchSettings
from ae_jax.agents.frontier.trajectories import Trajectory, Transition
from ae_jax.agents.frontier.world_model import WorldModel

Cell = tuple[int, int]  # a place, with 0, an item carried, a line of its text or a reply


@dataclasses.dataclass(slots=True)
class Entry:
    trajectory: Trajectory
    value: float
    item_bonus: float
    failures: float = 0  # of returns
    chosen: int = 0  # this trajectory
    cell_chosen: int = 0  # any trajectory to this cell
    uncut: Trajectory = ()  # with the steps that seemed to do nothing, until a return has arrived


class Archive:
    def __init__(self, model: WorldModel, search: SearchSettings) -> None:
        self._model, self._search = model, search
        self.entries: dict[Cell, Entry] = {}

    def value_of(self, expected: float, survival: float, item_bonus: float, length: int) -> float:
        """A trajectory's value in points, from its expected score and its chance of survival."""
        value = expected + self._search.frontier_survival_bonus * survival + item_bonus
        return value - self._search.frontier_step_cost * length

    def add(
        self,
        cells: Iterable[Cell],
        way: list[Transition],
        value: float,
        bonus: float,
        uncut: Sequence[Transition] = (),
    ) -> bool:
        """Keeps a trajectory for each cell that it reaches best. Returns whether a cell is new."""
        entries, kept, new = self.entries, None, False
        for cell in cells:
            old = entries.get(cell)
            if old is None or value > old.value + self._search.frontier_least_improvement:
                kept = kept or tuple(way)
                if old is None or kept != old.trajectory:
                    uncut, chosen = tuple(uncut), old.cell_chosen if old else 0
                    entries[cell] = Entry(kept, value, bonus, cell_chosen=chosen, uncut=uncut)
                new |= old is None
        return new

    def record_return(self, cell: Cell, trajectory: Trajectory, arrived: bool) -> None:
        """Values a trajectory anew, by its failures and what is now known of the dangers."""
        entry, search = self.entries[cell], self._search
        if entry.trajectory != trajectory:
            return
        if entry.uncut and not arrived:
            entry.trajectory = trajectory = entry.uncut
        entry.uncut = ()
        failures = entry.failures * search.frontier_failure_decay if arrived else entry.failures + 1
        expected, survival = 0.0, 1.0
        for step in trajectory:
            survival *= self._model.survival(step.place, step.action)
            expected += survival * step.reward
        value = self.value_of(expected, survival, entry.item_bonus, len(trajectory))
        entry.value = value - abs(value) * (1 - search.frontier_failure_factor**failures)
        entry.failures = failures

    def best(self) -> Entry:
        return max(self.entries.values(), key=lambda entry: entry.value)

    def select(self, rng: np.random.Generator) -> tuple[list[Cell], list[Cell]]:
        """Samples some cells by novelty, and as many by value."""
        cells, visits_to, search = list(self.entries), self._model.visits_to, self._search
        rows = [(e.value, e.chosen, e.cell_chosen, visits_to(*c)) for c, e in self.entries.items()]
        value, chosen, cell_chosen, visits = np.array(rows).T
        _, place, counts = np.unique(np.array(cells)[:, 0], return_inverse=True, return_counts=True)
        crowding = np.sqrt(counts[place])  # so that a place with many cells does not dominate
        novelty = 1 / ((1 + cell_chosen) * (search.frontier_prior_visits + visits) * crowding)
        temperature = 1 + search.frontier_temperature * abs(value.max())
        promise = np.exp((value - value.max()) / temperature) / (1 + chosen) / crowding
        novel, promising = (
            [cells[n] for n in rng.choice(len(cells), search.frontier_cell_batch, p=w / w.sum())]
            for w in (novelty, promise)
        )
        return novel, promising
