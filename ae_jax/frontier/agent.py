"""The frontier agent in training: who chooses at each step, and what the step teaches."""

from collections.abc import Sequence

import numpy as np

from ae_jax.frontier.archive import Fact, rank_of
from ae_jax.frontier.atlas import Atlas, reward_key
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.explorer import Explorer
from ae_jax.frontier.routes import Leg, Pilot, View, leg_of, name_of, view_of
from ae_jax.frontier.starts import PATIENCE, Starts
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import STEP_REWARD, Outcome
from ae_jax.games.tasks import Task
from ae_jax.settings import GameSettings
from ae_jax.sharing.eliminator import Eliminator
from ae_jax.sharing.wording import ABSENT, Scene, Wording

_DEATHS_TO_TRY = 3
_TIRESOME = 3  # where a place has had this many times its share of steps, patience runs out faster


class Frontier:
    def __init__(self, settings: GameSettings, task: Task) -> None:
        self._settings, self._step_reward = settings, STEP_REWARD * task.has_goal
        self._wording = Wording(task.commands, Dictionary(task.story).stem)
        self.eliminator, self.atlas = Eliminator(self._wording, settings), Atlas()
        self.starts = Starts(self.atlas, fixed_dice=bool(settings.game_seed))
        self.explorer = Explorer(settings, self._wording, self.eliminator, self.atlas)

    def scene(self, look: str, inventory: str, unseen: Sequence[Fact] = ()) -> Scene:
        """To the eliminator a place is new when it changes: a lid opens, a troll is gone."""
        view = view_of(look, inventory)
        place = view.place + sum(self.atlas.local_lines(view))
        place += sum({remark for where, remark in unseen if where == view.place})
        return Scene(str(place), *self._wording.scene(look, inventory)[1:])

    def pilot(self) -> Pilot:
        return Pilot(self.starts.race.leader.route, self._idle_action)

    def _idle_action(self, look: str, inventory: str) -> int:
        """Picks a harmless command: best one that names something absent, which takes no time."""
        scene = self.scene(look, inventory)
        harmless = self.eliminator.bounds(scene)[0] + (self._wording.presences(scene) >= ABSENT)
        harmless[self.atlas.deadly_actions()] -= 4
        return int(harmless.argmax())

    def refresh(self) -> None:
        self.eliminator.refit()
        self.atlas.redraw()

    def begin(self, opening: Outcome, rng: np.random.Generator) -> Episode:
        episode = Episode(opening.look, opening.inventory)
        episode.result = self._step_reward * self._settings.horizon
        self._offer(episode)
        self.starts.send_off(episode, rng)
        return episode

    def act(self, episode: Episode, rng: np.random.Generator) -> int:
        while True:
            if episode.follower:
                action = episode.follower.action(episode.view)
                if action is None:
                    self.starts.stop_following(episode)
            elif episode.joins and episode.patience <= 0:
                self.starts.join(episode, rng)
                action = None
            elif episode.testing:
                action = episode.testing[0]
            else:
                scene = self.scene(episode.look, episode.inventory, episode.unseen)
                action = self.explorer.act(episode, scene, rng)
            if action is not None:
                return action

    def observe(self, episode: Episode, action: int, outcome: Outcome) -> bool:
        """Learns from a step. Returns whether the episode has explored for long enough."""
        atlas, before, texts = self.atlas, episode.view, (episode.look, episode.inventory)
        refused, gain = outcome.refused or outcome.fault, int(outcome.reward - self._step_reward)
        died = outcome.fault or (outcome.terminal and gain <= 0)
        if episode.follower is None:
            # A death says little of what a command does, so it is tried again a few times.
            if outcome.fault or not died or atlas.deaths(before.place, action) >= _DEATHS_TO_TRY:
                self.eliminator.observe(self.scene(*texts, episode.unseen), action, refused)
            episode.patience -= int(atlas.note_exploring(before.place) / _TIRESOME)
        episode.see(outcome.look, outcome.inventory)
        leg = leg_of(before, action, episode.view, gain)
        atlas.note_try(leg, died)
        self._count(episode, leg, outcome.terminal)
        testing, episode.testing = episode.testing, ()
        varies = False  # as the blows of a fight do
        if testing and action == testing[0]:
            varies = self._remark(action, outcome) != testing[1]
            atlas.repeats[testing[1]] = varies, refused
        if died:
            if varies:  # The first blow was survived, so the fight is worth another try.
                self._note_effect(leg_of(before, action, before, 0), texts)
        elif not refused:
            if not (self._record(episode, before, leg, outcome) or varies):
                atlas.note_idle(action)
            elif gain >= 0:
                self._note_effect(leg, texts)
        if episode.follower:
            episode.follower.observe(before, episode.view, refused)
        return episode.patience <= 0 and not (episode.joins or episode.returning)

    def _note_effect(self, leg: Leg, texts: tuple[str, str]) -> None:
        presence = self._wording.presence(self._wording.scene(*texts), leg.action)
        self.atlas.note_effect(leg, presence)

    def _count(self, episode: Episode, leg: Leg, terminal: bool) -> None:
        episode.played.append(leg)
        episode.earned += leg.gain
        # A quest that is not finished costs every step that is left.
        steps = len(episode.played) if terminal else self._settings.horizon
        episode.result = episode.earned + self._step_reward * steps
        episode.patience -= not episode.returning
        if leg.gain > 0:
            episode.collected.append(key := reward_key(leg))
            if key == episode.goal:
                self.atlas.rewards[key].successes += 1
            if self._settings.game_seed:
                self.starts.race.note_certain(episode.played, episode.result)
            episode.hope_for(PATIENCE)

    def _record(self, episode: Episode, before: View, leg: Leg, outcome: Outcome) -> bool:
        """Adds an accepted step to the trail, if it may matter. Returns whether it surely did."""
        after, matters = episode.view, True
        if after.place != before.place:
            change = 0
        elif after != before or leg.gain:
            change = before.look ^ after.look
        else:
            change = hash((len(episode.trail), leg.action))  # nothing can be seen to undo it
            if outcome.look.partition("\n")[0] in outcome.reply:
                if leg.action not in self.atlas.movers:  # else it led to a room that looks alike
                    return False
                self.atlas.mazes.add(leg.place)
            else:
                remark = self._remark(leg.action, outcome)
                if not self.atlas.is_local(remark, leg.place):  # as the reply to `wait`
                    return False
                if remark not in self.atlas.repeats and episode.follower is None:
                    episode.testing = leg.action, remark
                matters, only_once = self.atlas.repeats.get(remark, (False, False))
                if only_once:
                    episode.unseen.append((leg.place, remark))
        episode.extend(leg, change, self.atlas.safety(leg.place, leg.action))
        if self._offer(episode):
            self.atlas.note_discovery()
            episode.hope_for(PATIENCE)
        return matters

    def _remark(self, action: int, outcome: Outcome) -> int:
        """Names a reply together with the command's objects, so that synonyms share it."""
        return name_of(f"{self._wording.phrase_of[action]} " + outcome.reply.partition("\n")[0])

    def _offer(self, episode: Episode) -> bool:
        view, (_, worth, safety) = episode.view, episode.marks[-1]
        self.atlas.note_view(view)
        facts = [(view.place, n) for n in (0, *view.items, *self.atlas.local_lines(view))]
        facts += [fact for fact in episode.unseen if fact[0] == view.place]
        rank = rank_of(worth, safety, len(view.items), len(episode.trail))
        return self.starts.archive.offer(facts, episode.trail, rank, len(view.items))
