"""All that the agent has learned, and what each transition adds to it."""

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
from ae_jax.agents.frontier.trajectories import Transition, View, id_of, transition_of, view_of
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.core.templates import Templates
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome
from ae_jax.games.tasks import Task

Texts = tuple[str, str]  # the replies to `look` and `inventory`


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

    def learn(self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome) -> None:
        """`texts` are from before the step."""
        died = outcome.fault or (outcome.terminal and step.reward <= 0)
        self.model.record_try(step, died)
        self._record_losses(episode, step, died)
        if not episode.follower:
            self._learn_by_exploring(episode, texts, step, outcome, died)
        elif not (died or outcome.refused):
            episode.retest = ()
            episode.drop_doubts()
            self._keep(episode, texts, step, outcome)

    def _learn_by_exploring(
        self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome, died: bool
    ) -> None:
        model, search, before = self.model, self.search, view_of(*texts)
        scene, action = self.scene(*texts, episode.hidden, episode.doubts), step.action
        if not episode.pressed:
            replies = (reply for place, reply in episode.hidden if place == step.place)
            relative_visits = model.record_visit(step.place, (*before.lines, *replies))
            episode.budget -= int(relative_visits / search.frontier_overvisited)
        moved, discovery = step.next_place != step.place, False
        retest, episode.retest = episode.retest, ()
        shows = episode.view != before or step.reward or self._looks_like_a_move(action, outcome)
        if retest and (died or not shows):
            self._learn_from_repeat(episode, texts, step, outcome, *retest[1:])
        elif shows and not died:
            if (wait := self.repertoire.wait_for(outcome.reply)) is not None:
                step = step._replace(action=wait)  # It was time that did it.
            discovery = self._is_discovery(episode, texts, step)
            episode.drop_doubts(search.frontier_doubts * (discovery or step.reward > 0))
            self._keep(episode, texts, step, outcome)
        elif not (died or outcome.refused or self.repertoire.is_stock(outcome.reply)):
            self._keep(episode, texts, step, outcome)
        # A death says little of what an action does, so it is tried again a few times.
        retries = search.frontier_death_retries
        if outcome.fault or not died or model.deaths(step.place, action) > retries:
            self.repertoire.observe(
                scene, action, outcome, discovery and step.action == action, moved
            )

    def _is_discovery(self, episode: Episode, texts: Texts, step: Transition) -> bool:
        if step.reward > 0:
            number = self.subgoals.number_of(step, self._presence(texts, step))
            if number == len(self.subgoals.known):
                return True
        if step.next_place != step.place:
            return (step.next_place,) not in self.model.effects.get(step.place, ())
        return bool(step.takes or not step.loses) and self.model.is_news(episode.view)

    def _learn_from_repeat(
        self,
        episode: Episode,
        texts: Texts,
        step: Transition,
        outcome: Outcome,
        first: int,
        repeats: int,
    ) -> None:
        """A command that changed nothing in view mattered if its repeat gets another reply."""
        self.repertoire.observe_repeat(outcome.reply)
        reply = self._reply_id(step.action, outcome)
        varies = reply != first  # as the blows of a fight do
        refused = outcome.refused or outcome.fault or self.repertoire.is_stock(outcome.reply)
        self.model.retests[first] = varies, refused
        if varies:
            before = view_of(*texts)
            effect = transition_of(before, step.action, before)
            self.model.record_effect(effect, self._presence(texts, step))
            episode.doubts.clear()
        if varies and refused and not outcome.terminal:
            episode.hidden.append((step.place, first))
            self.update_archive(episode)
        elif varies and repeats < self.search.frontier_max_repeats:
            episode.retest = step.action, reply, repeats + 1

    def _keep(self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome) -> None:
        """Adds an accepted step to the trajectory, and learns what it does."""
        cells = len(self.archive.entries)
        if not self._extend(episode, view_of(*texts), step, outcome):
            self.model.record_no_op(step.action)
        elif step.reward >= 0:
            presence = self._presence(texts, step)
            drops = step.loses and not (step.takes or step.reward) and step.place == step.next_place
            # Dozens of commands only put a thing down, and would crowd out the other effects.
            if not drops or len(self.archive.entries) > cells:
                self.model.record_effect(step, presence)
            if not outcome.terminal:
                self._learn_goals(episode, texts, step, presence)
        if episode.trajectory and episode.trajectory[-1] is step:
            for achievement in self.subgoals.achievements(step):
                episode.achieved.setdefault(achievement, step)

    def _looks_like_a_move(self, action: int, outcome: Outcome) -> bool:
        """As among rooms that look alike."""
        title = outcome.look.partition("\n")[0]
        return action in self.model.move_actions and not outcome.refused and title in outcome.reply

    def _presence(self, texts: Texts, step: Transition) -> int:
        return self.wording.presence(self.wording.scene(*texts), step.action)

    def _record_losses(self, episode: Episode, step: Transition, died: bool) -> None:
        now = len(episode.history)
        if died:
            for then, action in episode.losses:
                self.model.losses[action][1] += now - then < self.search.frontier_blame_steps
        elif step.loses and episode.follower is None:
            self.model.losses.setdefault(step.action, [0, 0])[0] += 1
            episode.losses.append((now, step.action))

    def _learn_goals(self, episode: Episode, texts: Texts, step: Transition, presence: int) -> None:
        objects = len(self.wording.objects_of(step.action))
        if objects > 1:
            self.proposals.solved.add((step.place, step.action))
        if step.takes or step.loses:
            self.subgoals.record_items(step, view_of(*texts), episode.view, objects)
        if step.takes:
            had, has = self.wording.scene(*texts), self.wording.scene("", episode.inventory)
            self.proposals.record_taking(step, set(has.held) - set(had.held), episode.achieved)
        if step.reward > 0:
            episode.collected.add(self.subgoals.record_reward(step, presence, episode.achieved))

    def _extend(self, episode: Episode, before: View, step: Transition, outcome: Outcome) -> bool:
        """Returns whether the step surely mattered."""
        after, matters, doubts = episode.view, True, []
        if after.place != before.place:
            change = 0
        elif after != before or step.reward:
            change = before.look ^ after.look
        else:
            change = hash((len(episode.trajectory), step.action))  # nothing can be seen to undo it
            if self._looks_like_a_move(step.action, outcome):
                self.model.mazes.add(step.place)
            else:
                reply = self._reply_id(step.action, outcome)
                matters, only_once = self.model.retests.get(reply, (False, False))
                if only_once:
                    episode.hidden.append((step.place, reply))
                if not (episode.follower or matters):
                    episode.drop_doubts(self.search.frontier_doubts - 1)
                    doubts = [*episode.doubts, reply]
                if not episode.follower and (
                    reply not in self.model.retests or matters > only_once
                ):
                    episode.retest = step.action, reply, 1
        added = episode.extend(step, change, self.model.survival(step.place, step.action))
        episode.doubts = doubts if added else []
        if matters and self.update_archive(episode):
            self.model.record_discovery()
            episode.renew_budget(self.search.frontier_explore_steps)
        return matters

    def _reply_id(self, action: int, outcome: Outcome) -> int:
        """Hashes a reply together with the command's objects, so that synonyms share it."""
        return id_of(f"{self.wording.objects_of(action)} " + outcome.reply.partition("\n")[0])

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
        return self.archive.add(cells, episode.trajectory, value, bonus)
