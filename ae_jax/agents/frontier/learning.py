"""What each transition adds to the agent's knowledge, and to its episode's trajectory."""

from ae_jax.agents.frontier.episode import Episode, Retest
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.trajectories import Transition, View, id_of, transition_of, view_of
from ae_jax.games.game import Outcome

Texts = tuple[str, str]  # the replies to `look` and `inventory`


class Learning:
    def __init__(self, known: Knowledge) -> None:
        self._known, self._search, self._model = known, known.search, known.model
        self._repertoire, self._wording = known.repertoire, known.wording
        self._archive, self._subgoals = known.archive, known.subgoals
        self._proposals = known.proposals

    def learn(self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome) -> None:
        """`texts` are from before the step."""
        died = outcome.fault or (outcome.terminal and step.reward <= 0)
        self._model.record_try(step, died)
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
        model, search, before = self._model, self._search, view_of(*texts)
        scene, action = self._known.scene(*texts, episode.hidden, episode.doubts), step.action
        if not episode.pressed:
            replies = (reply for place, reply in episode.hidden if place == step.place)
            seen = *before.lines, *before.items, *replies
            relative_visits = model.record_visit(step.place, seen)
            episode.budget -= int(relative_visits / search.frontier_overvisited)
        moved, discovery = step.next_place != step.place, False
        retest, episode.retest = episode.retest, ()
        shows = episode.view != before or step.reward or self._looks_like_a_move(action, outcome)
        if retest and (died or not shows):
            self._learn_from_repeat(episode, texts, step, outcome, retest)
        elif shows and not died:
            if (wait := self._repertoire.wait_for(outcome.reply)) is not None:
                step = step._replace(action=wait)  # It was time that did it.
            discovery = self._is_discovery(episode, texts, step)
            episode.drop_doubts(search.frontier_doubts * (discovery or step.reward > 0))
            self._keep(episode, texts, step, outcome)
        elif not (died or outcome.refused or self._repertoire.is_stock(outcome.reply)):
            self._keep(episode, texts, step, outcome)
        # A death says little of what an action does, so it is tried again a few times.
        retries = search.frontier_death_retries
        if outcome.fault or not died or model.deaths(step.place, action) > retries:
            its_own = discovery and step.action == action
            self._repertoire.observe(scene, action, outcome, its_own, moved)

    def _is_discovery(self, episode: Episode, texts: Texts, step: Transition) -> bool:
        if step.reward > 0:
            number = self._subgoals.number_of(step, self._presence(texts, step))
            if number == len(self._subgoals.known):
                return True
        if step.next_place != step.place:
            return (step.next_place,) not in self._model.effects.get(step.place, ())
        return bool(step.takes or not step.loses) and self._model.is_news(episode.view)

    def _learn_from_repeat(
        self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome, retest: Retest
    ) -> None:
        """A command that changed nothing in view mattered if its repeat gets another reply."""
        self._repertoire.observe_repeat(outcome.reply)
        (_, first, repeats), reply = retest, self._reply_id(step.action, outcome)
        varies = reply != first  # as the blows of a fight do
        refused = outcome.refused or outcome.fault or self._repertoire.is_stock(outcome.reply)
        self._model.retests[first] = varies, refused
        if varies:
            before = view_of(*texts)
            effect = transition_of(before, step.action, before)
            self._model.record_effect(effect, self._presence(texts, step))
            episode.doubts.clear()
        if varies and refused and not outcome.terminal:
            episode.hidden.append((step.place, first))
            self._known.update_archive(episode)
        elif varies and repeats < self._search.frontier_max_repeats:
            episode.retest = step.action, reply, repeats + 1

    def _keep(self, episode: Episode, texts: Texts, step: Transition, outcome: Outcome) -> None:
        """Adds an accepted step to the trajectory, and learns what it does."""
        cells = len(self._archive.entries)
        if not self._extend(episode, view_of(*texts), step, outcome):
            self._model.record_no_op(step.action)
        elif step.reward >= 0:
            presence = self._presence(texts, step)
            drops = step.loses and not (step.takes or step.reward) and step.place == step.next_place
            # Dozens of commands only put a thing down, and would crowd out the other effects.
            if not drops or len(self._archive.entries) > cells:
                self._model.record_effect(step, presence)
            if not outcome.terminal:
                self._learn_goals(episode, texts, step, presence)
        if episode.trajectory and episode.trajectory[-1] is step:
            for achievement in self._subgoals.achievements(step):
                episode.achieved.setdefault(achievement, step)

    def _looks_like_a_move(self, action: int, outcome: Outcome) -> bool:
        """As among rooms that look alike."""
        title = outcome.look.partition("\n")[0]
        return action in self._model.move_actions and not outcome.refused and title in outcome.reply

    def _presence(self, texts: Texts, step: Transition) -> int:
        return self._wording.presence(self._wording.scene(*texts), step.action)

    def _record_losses(self, episode: Episode, step: Transition, died: bool) -> None:
        now = len(episode.history)
        if died:
            for then, action in episode.losses:
                self._model.losses[action][1] += now - then < self._search.frontier_blame_steps
        elif step.loses and episode.follower is None:
            self._model.losses.setdefault(step.action, [0, 0])[0] += 1
            episode.losses.append((now, step.action))

    def _learn_goals(self, episode: Episode, texts: Texts, step: Transition, presence: int) -> None:
        objects = len(self._wording.objects_of(step.action))
        if objects > 1:
            self._proposals.solved.add((step.place, step.action))
        if step.takes or step.loses:
            self._subgoals.record_items(step, view_of(*texts), episode.view, objects)
        if step.takes:
            had, has = self._wording.scene(*texts), self._wording.scene("", episode.inventory)
            self._proposals.record_taking(step, set(has.held) - set(had.held), episode.achieved)
        if step.reward > 0:
            episode.collected.add(self._subgoals.record_reward(step, presence, episode.achieved))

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
                self._model.mazes.add(step.place)
            else:
                reply = self._reply_id(step.action, outcome)
                matters, only_once = self._model.retests.get(reply, (False, False))
                if only_once:
                    episode.hidden.append((step.place, reply))
                if not (episode.follower or matters):
                    episode.drop_doubts(self._search.frontier_doubts - 1)
                    doubts = [*episode.doubts, reply]
                untested, varies = reply not in self._model.retests, matters and not only_once
                if not episode.follower and (untested or varies):
                    episode.retest = step.action, reply, 1
        added = episode.extend(step, change, self._model.survival(step.place, step.action))
        episode.doubts = doubts if added else []
        if matters and self._known.update_archive(episode):
            self._model.record_discovery()
            episode.renew_budget(self._search.frontier_explore_steps)
        return matters

    def _reply_id(self, action: int, outcome: Outcome) -> int:
        """Hashes a reply together with the command's objects, so that synonyms share it."""
        return id_of(f"{self._wording.objects_of(action)} " + outcome.reply.partition("\n")[0])
