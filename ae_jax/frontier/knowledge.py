"""All that the agent has learned, and what each step adds to it."""

from collections.abc import Sequence

from ae_jax.frontier.archive import Archive, Fact, rank_of
from ae_jax.frontier.atlas import Atlas
from ae_jax.frontier.episode import Episode
from ae_jax.frontier.guesses import Guesses
from ae_jax.frontier.rewards import Rewards
from ae_jax.frontier.routes import Leg, View, leg_of, name_of, view_of
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome
from ae_jax.games.tasks import Task
from ae_jax.settings import GameSettings
from ae_jax.sharing.eliminator import Eliminator
from ae_jax.sharing.wording import Scene, Wording

Texts = tuple[str, str]  # the replies to `look` and `inventory`

_DEATHS_TO_TRY = 3
_TIRESOME = 3  # where a place has had this many times its share of steps, patience runs out faster
_BLAME_LASTS = 12  # steps from giving up an item to a death that may be due to it


class Knowledge:
    def __init__(self, settings: GameSettings, task: Task) -> None:
        self.wording = Wording(task.commands, Dictionary(task.story).stem)
        self.eliminator, self.atlas = Eliminator(self.wording, settings), Atlas()
        self.archive, self.rewards = Archive(self.atlas), Rewards()
        self.guesses = Guesses(self.wording)

    def scene(self, look: str, inventory: str, unseen: Sequence[Fact] = ()) -> Scene:
        """To the eliminator a place is new when it changes: a lid opens, a troll is gone."""
        view = view_of(look, inventory)
        place = view.place + sum(self.atlas.local_lines(view))
        place += sum({remark for where, remark in unseen if where == view.place})
        return Scene(str(place), *self.wording.scene(look, inventory)[1:])

    def refresh(self) -> None:
        self.eliminator.refit()
        self.atlas.redraw()

    def learn(self, episode: Episode, texts: Texts, leg: Leg, outcome: Outcome) -> None:
        """Hears of a step from `texts`."""
        atlas, before, action = self.atlas, view_of(*texts), leg.action
        refused = outcome.refused or outcome.fault
        died = outcome.fault or (outcome.terminal and leg.gain <= 0)
        if episode.follower is None:
            # A death says little of what a command does, so it is tried again a few times.
            if outcome.fault or not died or atlas.deaths(leg.place, action) >= _DEATHS_TO_TRY:
                self.eliminator.observe(self.scene(*texts, episode.unseen), action, refused)
            remarks = (remark for place, remark in episode.unseen if place == leg.place)
            crowding = atlas.note_exploring(leg.place, (*before.lines, *remarks))
            episode.patience -= int(crowding / _TIRESOME)
        atlas.note_try(leg, died)
        self._note_losses(episode, leg, died)
        testing, episode.testing = episode.testing, ()
        varies = False  # as the blows of a fight do
        if testing and action == testing[0]:
            varies = self._remark(action, outcome) != testing[1]
            atlas.repeats[testing[1]] = varies, refused
        if died:
            if varies:  # The first blow was survived, so the fight is worth another try.
                atlas.note_effect(leg_of(before, action, before, 0), self._presence(texts, leg))
        elif not refused:
            if not (self._record(episode, before, leg, outcome) or varies):
                atlas.note_idle(action)
            elif leg.gain >= 0:
                atlas.note_effect(leg, presence := self._presence(texts, leg))
                if not outcome.terminal:
                    self._note_deed(episode, texts, leg, presence)
            if episode.trail and episode.trail[-1] is leg:
                for feat in self.rewards.feats(leg):
                    episode.done.setdefault(feat, leg)

    def _presence(self, texts: Texts, leg: Leg) -> int:
        return self.wording.presence(self.wording.scene(*texts), leg.action)

    def _note_losses(self, episode: Episode, leg: Leg, died: bool) -> None:
        now = len(episode.played)
        if died:
            for step, action in episode.losses:
                self.atlas.losses[action][1] += now - step < _BLAME_LASTS
        elif leg.loses and episode.follower is None:
            self.atlas.losses.setdefault(leg.action, [0, 0])[0] += 1
            episode.losses.append((now, leg.action))

    def _note_deed(self, episode: Episode, texts: Texts, leg: Leg, presence: int) -> None:
        objects = len(self.wording.objects_of(leg.action))
        if objects > 1:
            self.guesses.settled.add((leg.place, leg.action))
        if leg.takes or leg.loses:
            self.rewards.note_items(leg, view_of(*texts), episode.view, objects)
        if leg.takes:
            had, has = self.wording.scene(*texts), self.wording.scene("", episode.inventory)
            self.guesses.note_taking(leg, set(has.held) - set(had.held), episode.done)
        if leg.gain > 0:
            episode.collected.add(self.rewards.note_gain(leg, presence, episode.done))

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
        if self.offer(episode):
            self.atlas.note_discovery()
            episode.take_heart()
        return matters

    def _remark(self, action: int, outcome: Outcome) -> int:
        """Names a reply together with the command's objects, so that synonyms share it."""
        return name_of(f"{self.wording.phrase_of[action]} " + outcome.reply.partition("\n")[0])

    def offer(self, episode: Episode) -> bool:
        """Offers the trail for each fact that now holds. Returns whether one is new."""
        view, (_, worth, safety) = episode.view, episode.marks[-1]
        self.atlas.note_view(view)
        if (view.place, 0) not in self.archive.entries:
            self.guesses.note_place(view.place, self.wording.scene(episode.look, "").in_room)
        facts = [(view.place, n) for n in (0, *view.items, *self.atlas.local_lines(view))]
        facts += [fact for fact in episode.unseen if fact[0] == view.place]
        carried = self.rewards.worth_of(view.items)
        rank = rank_of(worth, safety, carried, len(episode.trail))
        return self.archive.offer(facts, episode.trail, rank, carried)
