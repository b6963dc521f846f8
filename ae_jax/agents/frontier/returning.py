"""The return phase: which cell an episode goes to, by which plan, and what that teaches."""

from numpy.random import Generator

from ae_jax.agents.frontier.archive import Cell
from ae_jax.agents.frontier.candidates import Candidates
from ae_jax.agents.frontier.episode import Episode
from ae_jax.agents.frontier.knowledge import Knowledge
from ae_jax.agents.frontier.mutations import Mutator
from ae_jax.agents.frontier.sampling import weighted
from ae_jax.agents.frontier.subgoals import Subgoal
from ae_jax.agents.frontier.trajectories import Follower, Trajectory, score_of, to_last_reward


class Returner:
    def __init__(self, known: Knowledge, deterministic: bool) -> None:
        self._archive, self._subgoals, self._search = known.archive, known.subgoals, known.search
        self._proposals, self._deterministic = known.proposals, deterministic
        self._mutator = Mutator(known.model, known.subgoals, known.search)
        self.candidates = Candidates(known.search)
        self.novel: list[Cell] = []
        self.promising: list[Cell] = []

    def _select(self, novel: bool, rng: Generator) -> Cell:
        """Selects in batches, since weighing all cells takes as long as an episode."""
        if not (self.novel if novel else self.promising):
            self.novel, self.promising = self._archive.select(rng)
        return (self.novel if novel else self.promising).pop()

    def _follow(self, episode: Episode, plan: Trajectory) -> None:
        extra = len(plan) // self._search.frontier_return_per_explore
        episode.follower, episode.returning = Follower(plan), True
        episode.budget = self._search.frontier_explore_steps + extra

    def start(self, episode: Episode, rng: Generator) -> None:
        search = self._search
        if rng.random() < search.frontier_trial and not self._deterministic:
            best = to_last_reward(self._archive.best().trajectory)
            plan, episode.is_trial, episode.replans = self.candidates.next_trial(best), True, True
            episode.trial = plan
        elif rng.random() < search.frontier_propose and (goal := self._proposals.sample(rng)):
            plan, episode.replans = self._to_proposal(goal, rng), True
        else:
            plan = self._to_cell(episode, rng)
        self._follow(episode, plan)
        if episode.splice:  # It explores first, or not, with even chances.
            episode.budget = int(rng.integers(2)) * int(rng.integers(search.frontier_explore_steps))

    def _to_proposal(self, goal: Subgoal, rng: Generator) -> Trajectory:
        by_value = rng.random() < self._search.frontier_propose_by_value
        cell = self._select(False, rng) if by_value else (goal.step.place, 0)
        entry = self._archive.entries[cell]
        plan = tuple(s for s in entry.trajectory if s.takes or s.loses != goal.step.loses)
        plan = self._mutator.insert(plan, goal, rng)
        return plan[: plan.index(goal.step) + 1]

    def _to_cell(self, episode: Episode, rng: Generator) -> Trajectory:
        search, (by_novelty, insert, shorten, splice) = self._search, rng.random(4).tolist()
        novel = by_novelty < search.frontier_novelty
        entry = self._archive.entries[cell := self._select(novel, rng)]
        entry.chosen += 1
        entry.cell_chosen += 1
        plan, episode.exploiting = entry.trajectory, not novel
        if insert < search.frontier_insert and not novel:
            plan = self._with_subgoal(episode, plan, rng)
        elif shorten < search.frontier_shorten and not entry.uncut:
            for _ in range(rng.geometric(search.frontier_last_cut)):
                plan = self._mutator.shorten(plan, rng)
        episode.replans = plan != entry.trajectory
        episode.target = None if episode.replans else cell
        if splice < search.frontier_splice and novel:
            episode.splice = self._archive.entries[self._select(False, rng)].trajectory
        return plan

    def _with_subgoal(self, episode: Episode, plan: Trajectory, rng: Generator) -> Trajectory:
        search, subgoals = self._search, self._subgoals
        options = subgoals.uncollected({subgoals.numbers.get(step) for step in plan})
        weights = [
            goal.step.reward**search.frontier_reward_power
            * goal.in_returns.success_rate**search.frontier_success_power
            for _, goal in options
        ]
        if sum(weights) <= search.frontier_insert_floor * rng.random():
            return plan
        number, goal = weighted(options, weights, rng.random())
        goal.in_returns.tries += 1
        episode.aim_for(number, score_of(plan), search.frontier_max_drops)
        return self._mutator.insert(plan, goal, rng)

    def stop_following(self, episode: Episode) -> None:
        """Ends a return or a navigation, which may have been cut short."""
        if episode.follower is None:
            return
        plan, gained = episode.follower.plan, episode.score > episode.baseline
        if episode.is_trial:
            self.candidates.record(episode.trial, episode.total_reward)
        if episode.target:
            there = not plan or episode.view.place == plan[-1].next_place
            arrived = there and episode.score >= score_of(plan)
            self._archive.record_return(episode.target, plan, arrived)
        if episode.subgoal is not None:
            goal = self._subgoals.known[episode.subgoal]
            (goal.in_returns if episode.returning else goal.in_exploration).successes += gained
        episode.improved, episode.drops_left = episode.exploiting and gained, 0
        episode.follower = episode.target = episode.subgoal = None
        episode.is_trial = episode.returning = episode.replans = False

    def start_splice(self, episode: Episode, rng: Generator) -> None:
        """Goes on along a trajectory of high value, with whatever this episode has found."""
        numbers, plan = self._subgoals.numbers, episode.splice
        uncollected = {s for s in plan if s.reward > 0 and numbers.get(s) not in episode.collected}
        self._follow(episode, self._mutator.splice(plan, episode.view.place, uncollected, rng))
        episode.splice, episode.replans = (), True
