"""All that the agent has learned, and what each transition adds to it."""

from collections.abc import Sequence
from typing import Any

from ae_jax.agents.frontier.archive import Archive, Cell
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.listed import Listed
from ae_jax.agents.frontier.proposals import Proposals
from ae_jax.agents.frontier.repertoire import Repertoire
from ae_jax.agents.frontier.templated import Templated
from ae_jax.agents.frontier.settings import FrontierSettings
from ae_jax.agents.frontier.subgoals import Subgoals
from ae_jax.agents.frontier.trajectories import Transition, View, id_of, transition_of, view_of
from ae_jax.agents.frontier.world_model import WorldModel
from ae_jax.core.templates import Templates
from ae_jax.elimination.by_factors import K
RETRACT, DROPS = K('RETRACT',1), K('DROPS',0)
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

    def scene(self, look: str, inventory: str, hidden: Sequence[Cell] = ()) -> Any:
        view = view_of(look, inventory)
        return self.repertoire.scene(look, inventory, view, self.changes(view, hidden))

    def refresh(self) -> None:
        self.eliminator.refit()
        self.model.rebuild_map()

    def learn(self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome) -> None:
        """`texts` are from before the step."""
        died = outcome.fault or (outcome.terminal and step.reward <= 0)
        if episode.follower:
            self._learn_effects(episode, texts, step, outcome, died)
            return
        model, search, after = self.model, self.search, episode.view
        scene = self.scene(*texts, episode.hidden)
        # A death says little of what an action does, so it is tried again a few times.
        retry = died and model.deaths(step.place, step.action) < search.frontier_death_retries
        replies = (reply for place, reply in episode.hidden if place == step.place)
        if episode.pressed:
            episode.budget += 1
        else:
            relative_visits = model.record_visit(step.place, (*view_of(*texts).lines, *replies))
            episode.budget -= int(relative_visits / search.frontier_overvisited)
        if moved := step.next_place != step.place:
            found = (step.next_place,) not in model.effects.get(step.place, ())
        else:
            found = (step.takes or not step.loses) and model.is_news(after)
        subgoals = len(self.subgoals.known)
        self._learn_effects(episode, texts, step, outcome, died)
        if outcome.fault or not retry:
            found = bool(found and not died) or len(self.subgoals.known) > subgoals
            self.repertoire.observe(scene, step.action, outcome, found, moved)

    def _learn_effects(
        self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome, died: bool
    ) -> None:
        model, before, action = self.model, view_of(*texts), step.action
        model.record_try(step, died)
        self._record_losses(episode, step, died)
        retest, episode.retest = episode.retest, ()
        repeated = bool(retest) and action == retest[0]
        unchanged = episode.view == before and not step.reward
        if repeated and unchanged:
            self.repertoire.observe_repeat(outcome.reply)
        refused = outcome.refused or outcome.fault
        if unchanged and not self._looks_like_a_move(outcome):
            refused = refused or self.repertoire.is_stock(outcome.reply)
        varies = False  # as the blows of a fight do
        if repeated:
            varies = self._reply_id(action, outcome) != retest[1]
            model.retests[retest[1]] = varies, refused
            if varies and refused and not died:
                episode.hidden.append((step.place, retest[1]))
                self.update_archive(episode)
            elif not varies and unchanged and not died:
                if RETRACT: episode.retract(action)
                return
        if varies and (died or refused):  # So a fight is worth another try.
            model.record_effect(transition_of(before, action, before), self._presence(texts, step))
        if died or refused:
            return
        cells = len(self.archive.entries)
        if not (self._extend(episode, before, step, outcome) or varies):
            model.record_no_op(action)
        elif step.reward >= 0:
            presence = self._presence(texts, step)
            drops = step.loses and not (step.takes or step.reward) and step.place == step.next_place
            if not drops or len(self.archive.entries) > cells or DROPS:
                model.record_effect(step, presence)
            if not outcome.terminal:
                self._learn_goals(episode, texts, step, presence)
        if episode.trajectory and episode.trajectory[-1] is step:
            for achievement in self.subgoals.achievements(step):
                episode.achieved.setdefault(achievement, step)

    @staticmethod
    def _looks_like_a_move(outcome: Outcome) -> bool:
        return outcome.look.partition("\n")[0] in outcome.reply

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
        """Adds an accepted step to the trajectory if it may matter. Returns if it surely did."""
        after, matters = episode.view, True
        if after.place != before.place:
            change = 0
        elif after != before or step.reward:
            change = before.look ^ after.look
        else:
            change = hash((len(episode.trajectory), step.action))  # nothing can be seen to undo it
            if self._looks_like_a_move(outcome):
                if step.action not in self.model.move_actions:  # else it led to a similar room
                    return False
                self.model.mazes.add(step.place)
            else:
                reply = self._reply_id(step.action, outcome)
                if not self.model.is_local(reply, step.place):  # as the reply to `wait`
                    return False
                if reply not in self.model.retests and episode.follower is None:
                    episode.retest = step.action, reply
                matters, only_once = self.model.retests.get(reply, (False, False))
                if only_once:
                    episode.hidden.append((step.place, reply))
        episode.extend(step, change, self.model.survival(step.place, step.action))
        if self.update_archive(episode):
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
