"""States for networks that read commands: a state of the text, and the scene that it shows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ae_jax.agents.dqn.settings import TextSettings
from ae_jax.agents.dqn.tables import Interner
from ae_jax.agents.dqn.text.states import TextBatch, TextStates
from ae_jax.core import snapshots
from ae_jax.elimination.wording import HELD, IN_ROOM, Scene, Wording
from ae_jax.games.dictionary import Dictionary
from ae_jax.games.game import Outcome
from ae_jax.games.tasks import Task

OWN_SLOTS = 2048  # Each command also has an output of its own. Further commands share them.


class SceneBatch(NamedTuple):
    text: TextBatch
    found: Any  # [B, slots]: IN_ROOM, HELD or 0 for each word of the commands
    slots: Any  # [commands, k]: the slots of a command's words, then its own


class SceneStates:
    """The counterpart of `TextStates`."""

    def __init__(self, settings: TextSettings, wording: Wording) -> None:
        self.wording, self._texts = wording, TextStates(settings)
        self.width, self.coverage = self._texts.width, self._texts.coverage
        self.num_slots = wording.num_slots + min(len(wording), OWN_SLOTS)
        own = wording.num_slots + np.arange(len(wording), dtype=np.int32) % OWN_SLOTS
        self._slots = jax.device_put(np.column_stack([wording.slots, own]))
        self._pairs = Interner(2, np.int32)  # a state of the text, and a scene
        self._set_scenes([Scene("", (), ())])

    def _set_scenes(self, scenes: list[Scene]) -> None:
        self._scenes: list[Scene] = []
        self._numbers: dict[Scene, int] = {}
        self._found: list[bytes] = []
        for scene in scenes:
            self._number(scene)

    def _number(self, scene: Scene) -> int:
        number = self._numbers.setdefault(scene, len(self._scenes))
        if number == len(self._scenes):
            found = np.zeros(self.wording.first_verb_slot, np.uint8)
            for words, bit in ((scene.in_room, IN_ROOM), (scene.held, HELD)):
                found[self.wording.slot_of(np.array(words, int))] = bit
            self._scenes.append(scene)
            self._found.append(found.tobytes())
        return number

    def __len__(self) -> int:
        return len(self._pairs)

    def scene(self, state: int) -> Scene:
        return self._scenes[self._pairs.rows[state, 1]]

    def scenes(self, ids: np.ndarray) -> list[Scene]:
        return [self._scenes[number] for number in self._pairs.rows[ids, 1].tolist()]

    def after(self, previous: np.ndarray, outcomes: Sequence[Outcome]) -> np.ndarray:
        pairs = self._pairs.rows[previous]
        pairs[:, 0] = self._texts.after(pairs[:, 0], outcomes)
        pairs[:, 1] = [self._number(self.wording.scene(o.look, o.inventory)) for o in outcomes]
        return self._pairs.add(pairs)

    def batch(self, ids: np.ndarray) -> SceneBatch:
        texts, scenes = self._pairs.rows[ids].T
        found = np.frombuffer(b"".join([self._found[n] for n in scenes.tolist()]), np.uint8)
        return SceneBatch(self._texts.batch(texts), found.reshape(len(ids), -1), self._slots)

    def keep(self, ids: np.ndarray) -> None:
        (texts, scenes), renumbered = zip(
            *(np.unique(column, return_inverse=True) for column in self._pairs.rows[ids].T),
            strict=True,
        )
        self._texts.keep(texts)
        self._set_scenes([self._scenes[number] for number in scenes.tolist()])
        self._pairs.load(np.column_stack(renumbered).astype(np.int32))

    def state(self) -> dict[str, Any]:
        scenes = snapshots.pack(self._scenes)
        return {"texts": self._texts.state(), "scenes": scenes, "pairs": self._pairs.rows}

    def load(self, state: dict[str, Any]) -> None:
        self._texts.load(state["texts"])
        saved = snapshots.unpack(state["scenes"])
        self._set_scenes([Scene(place, tuple(room), tuple(held)) for place, room, held in saved])
        self._pairs.load(state["pairs"])


def text_states(settings: TextSettings, task: Task, needs_scenes: bool) -> TextStates | SceneStates:
    if needs_scenes or settings.reads_commands or settings.leads:
        return SceneStates(settings, Wording(task.listed, Dictionary(task.story).stem))
    return TextStates(settings)
