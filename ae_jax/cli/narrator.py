"""Tells an episode in plain text, with the agent's reasons."""

import numpy as np

from ae_jax.cli.scenes import Scene, Turn
from ae_jax.elimination import rule
from ae_jax.elimination.choice import greedy_rows
from ae_jax.errors import UserError
from ae_jax.interfaces import Judgement, Shortlist
from ae_jax.report.text import number, plural, printable
from ae_jax.runs.policies import Policy

type Judged = Judgement | Shortlist


def _say(text: str) -> None:
    """A story is a stranger's program: the terminal must not obey what it prints."""
    for line in text.strip("\n").split("\n"):
        print(printable(line).rstrip())


def _actions(judged: Judged) -> np.ndarray:
    return judged.actions if isinstance(judged, Shortlist) else np.arange(len(judged.values))


def _best(judged: Judged) -> int:
    return int(_actions(judged)[greedy_rows(judged.values[None], judged.mask[None])[0]])


def _answer(turn: Turn) -> None:
    _say(turn.reply)
    print(f"[reward {number(turn.reward)}, {'refused' if turn.refused else 'accepted'}]")


class Narrator:
    def __init__(self, scene: Scene, policy: Policy, top: int) -> None:
        self._scene, self._policy, self._top = scene, policy, top

    def tell(self, interactive: bool) -> None:
        if interactive:
            print("Type a command. An empty line plays the agent's choice, and Ctrl-D leaves.")
        rewards: list[float] = []
        shown, over = "", False
        while not over:
            print(f"\n--- step {len(rewards) + 1} ---")
            _say("(as before)" if self._scene.text() == shown else self._scene.text())
            shown, judged = self._scene.text(), self._policy.judge(self._scene.observation)
            self._list(judged)
            try:
                turn = self._ask(judged) if interactive else self._choose(judged)
            except EOFError:
                break
            _answer(turn)
            rewards.append(turn.reward)
            over = turn.over
            if turn.refused and not (over or interactive) and self._scene.text() == shown:
                over = self._repeat(_best(judged), turn, rewards)
        print(f"\nReturn {number(sum(rewards))} in {plural(len(rewards), 'step')}.")

    def _repeat(self, action: int, turn: Turn, rewards: list[float]) -> bool:
        """Plays on quietly while the agent and the game say the same. Returns if it is all over."""
        before = len(rewards)
        while not turn.over and self._policy.act(self._scene.observation) == action:
            last, turn = turn, self._scene.send(self._scene.commands[action])
            rewards.append(turn.reward)
            if turn[:3] != last[:3]:
                break
        if len(rewards) > before:
            print(f"\n--- the same command for {plural(len(rewards) - before, 'more step')} ---")
            _answer(turn)
        return turn.over

    def _list(self, judged: Judged) -> None:
        """Lists the best of both kinds: of the eliminated, those that Q would have liked most."""
        order = np.argsort(-judged.values, kind="stable")
        for kind, wanted in (("admissible", judged.mask), ("eliminated", ~judged.mask)):
            print(f"  {kind}: {wanted.sum():,} of {len(wanted):,}")
            for at in order[wanted[order]][: self._top]:
                command, value = self._scene.commands[_actions(judged)[at]], judged.values[at]
                reason = "" if judged.mask[at] else self._reason(judged, at)
                _say(f"    {command:<24} value {value:8.3f}  {reason}")

    def _reason(self, judged: Judged, at: int) -> str:
        if isinstance(judged, Shortlist):
            return judged.reasons[at] or "its chance is high enough"
        if judged.estimate is None or judged.width is None:
            return "no mask is learned" if judged.mask[at] else "not a useful action"
        estimate, width = judged.estimate[at], judged.width[at]
        threshold = self._policy.job.settings.threshold
        sign = "<=" if rule.admits(estimate, width, threshold) else ">"
        return f"estimate {estimate:.3f} - width {width:.3f} {sign} threshold {threshold:g}"

    def _choose(self, judged: Judged) -> Turn:
        command = self._scene.commands[_best(judged)]
        _say(f"> {command}")
        return self._scene.send(command)

    def _ask(self, judged: Judged) -> Turn:
        while command := " ".join(input("> ").lower().split()):
            try:
                turn = self._scene.send(command)
            except UserError as objection:
                _say(str(objection))
                continue
            print(f"[{self._verdict(judged, command)}]")
            return turn
        return self._choose(judged)

    def _verdict(self, judged: Judged, command: str) -> str:
        if command not in self._scene.commands:
            return "no verdict: this is not one of the agent's commands"
        for at in np.flatnonzero(_actions(judged) == self._scene.commands.index(command))[:1]:
            kind = "admissible" if judged.mask[at] else "eliminated"
            return f"{kind}: value {judged.values[at]:.3f}, {self._reason(judged, int(at))}"
        return "eliminated: its phrases are not the names of things in view"
