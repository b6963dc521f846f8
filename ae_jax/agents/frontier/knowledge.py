"""All that the agent has learned."""

from collections.abc import Sequence
from typing import Any

from ae_jax.agents.frontier.archive import Archive, Cell
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.listed import Listed
from ae_jax.agents.frontier.proposals import Proposals
from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.subgoals import Subgoals
from ae_jax.agents.frontier.templated import Templated
from ae_jax.agents.frontier.trajectories import View, view_of
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.core.templates import Templates
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.tasks import Task


class Knowledge:
    def __init__(self, search: FrontierSettings, task: Task) -> None:
        self.repertoire: Repertoire = (
            Templated(search, task.commands, task.rules)
            if isinstance(task.commands, Templates)
            else Listed(search, task.commands, Dictionary(task.story))
        )
        self.wording, self.eliminator = self.repertoire.wording, self.repertoire.eliminator
        self.model = WorldModel(search)
        self.archive, self.subgoals = Archive(self.model, search), Subgoals()
        self.proposals, self.search = Proposals(self.repertoire, search), search

    def changes(self, view: View, hidden: Sequence[Cell]) -> list[int]:
        """To the eliminator a place is new when it changes: a lid opens, a troll is gone."""
        replies = {reply for where, reply in hidden if where == view.place}
        return self.model.local_lines(view) + sorted(replies)

    def scene(
        self, look: str, inventory: str, hidden: Sequence[Cell] = (), doubts: Sequence[int] = ()
    ) -> Any:
        view = view_of(look, inventory)
        return self.repertoire.scene(look, inventory, view, self.changes(view, hidden), doubts)

    def refresh(self) -> None:
        self.eliminator.refit()
        self.model.rebuild_map()

    def update_archive(self, episode: Episode) -> bool:
        """Offers the trajectory for each cell that the episode is in. Returns if one is new."""
        view, search, (_, expected, survival) = episode.view, self.search, episode.totals[-1]
        self.model.record_view(view)
        if (view.place, 0) not in self.archive.entries:
            self.proposals.record_place(view.place, self.wording.scene(episode.look, "").in_room)
        cells = [(view.place, n) for n in (0, *view.items, *self.model.local_lines(view))]
        cells += [cell for cell in episode.hidden if cell[0] == view.place]
        rewarded = len(self.subgoals.rewarded_items.intersection(view.items))
        bonus = search.frontier_item_bonus * len(view.items)
        bonus += search.frontier_rewarded_item_bonus * rewarded
        value = self.archive.value_of(expected, survival, bonus, len(episode.trajectory))
        has_dropped = len(episode.uncut) > len(episode.trajectory)
        uncut = episode.uncut if has_dropped and search.frontier_put_back else ()
        return self.archive.add(cells, episode.trajectory, value, bonus, uncut)
