"""Turns game text into states. Words, frames and stacks of frames are each stored once."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ae_jax.agents.dqn.settings import TextSettings, has_word_vectors
from ae_jax.agents.dqn.tables import Interner
from ae_jax.agents.dqn.text.vectors import WORD, Vectors
from ae_jax.core import forms, snapshots
from ae_jax.games.game import Outcome

PAD, OVERFLOW = 0, 1
_WIDE = 256


class TextBatch(NamedTuple):
    words: Any  # the batch's distinct words, padded: ids [U], or pretrained vectors [U, width]
    tokens: Any  # [B, P], indices into `words`
    windows: Any  # [B·P + 1], from `distinct_windows`

    @property
    def text(self) -> TextBatch:
        return self


class TextStates:
    num_slots = 0  # it has no commands' words

    def __init__(self, settings: TextSettings) -> None:
        self._settings = settings
        self._vectors = Vectors(settings.embeddings) if has_word_vectors(settings) else None
        self.width = self._vectors.width if self._vectors else settings.embedding_size
        self._usual_length = self._vectors.usual_length() if self._vectors else 0.0
        self._table = np.zeros((settings.vocabulary, self.width), np.float32)
        self._word_ids = {"<pad>": PAD, "<overflow>": OVERFLOW}
        self._frame_words = settings.description_words + settings.inventory_words
        self._frames = Interner(self._frame_words, np.uint16)
        self._stacks = Interner(settings.frames, np.int32)
        self._tokens = functools.lru_cache(maxsize=8192)(self._tokenize)

    def __len__(self) -> int:
        return len(self._stacks)

    def _word_id(self, word: str) -> int:
        number = self._word_ids.get(word)
        if number is None:
            if len(self._word_ids) == self._settings.vocabulary:
                return OVERFLOW
            number = self._word_ids[word] = len(self._word_ids)
            if self._vectors and number > OVERFLOW:
                self._table[number] = self._vector(word, self._vectors)
        return number

    def _vector(self, word: str, vectors: Vectors) -> np.ndarray | float:
        if (vector := vectors.get(word)) is not None:
            return vector
        if self._settings.missing_words == "zero":
            return 0
        # Of a usual length, and the same in every run.
        direction = np.random.default_rng(list(word.encode())).normal(size=self.width)
        return direction * self._usual_length / np.linalg.norm(direction)

    def coverage(self) -> dict[str, Any]:
        """Counts the words seen so far, and lists those without a pretrained vector."""
        if not (vectors := self._vectors):
            return {}
        words = list(self._word_ids)[OVERFLOW + 1 :]
        missing = sorted(word for word in words if vectors.get(word) is None)
        return {"words": len(words), "words_without_vector": missing}

    def _tokenize(self, text: str, length: int) -> bytes:
        ids = [self._word_id(word) for word in WORD.findall(text.lower())[:length]]
        return np.array(ids + [PAD] * (length - len(ids)), np.uint16).tobytes()

    def _belongings(self, outcome: Outcome) -> str:
        # Points are paid once. Without the score, a second visit looks as rewarding as the first.
        # It is unsigned, since a minus sign is no part of a word.
        score = f"{outcome.score % 2**16} " if self._settings.shows_score else ""
        return score + outcome.inventory

    def after(self, previous: np.ndarray, outcomes: Sequence[Outcome]) -> np.ndarray:
        """Returns the states that follow the `previous` ones."""
        settings, tokens = self._settings, self._tokens
        stacks = self._stacks.rows[previous]
        stacks[:, :-1] = stacks[:, 1:]
        frames = b"".join(
            tokens(getattr(outcome, settings.description), settings.description_words)
            + tokens(self._belongings(outcome), settings.inventory_words)
            for outcome in outcomes
        )
        stacks[:, -1] = self._frames.add(np.frombuffer(frames, (np.uint16, self._frame_words)))
        return self._stacks.add(stacks)

    def batch(self, ids: np.ndarray) -> TextBatch:
        tokens = self._frames.rows.take(self._stacks.rows.take(ids, 0), 0).reshape(len(ids), -1)
        present = np.zeros(len(self._word_ids), bool)
        present[tokens] = True
        distinct = np.flatnonzero(present)
        words = np.zeros(_bucket(len(distinct), self.width), np.int32)
        words[: len(distinct)] = distinct
        return TextBatch(
            self._table[words] if self._vectors else words,
            (np.cumsum(present, dtype=np.int32) - 1).take(tokens),
            distinct_windows(tokens, self._frame_words),
        )

    def keep(self, ids: np.ndarray) -> None:
        """Forgets all states but these sorted ones, which are numbered anew from 0."""
        stacks = self._stacks.rows[ids]
        frames, renumbered = np.unique(stacks, return_inverse=True)
        self._frames.load(self._frames.rows[frames])
        self._stacks.load(renumbered.reshape(stacks.shape).astype(np.int32))

    def state(self) -> dict[str, np.ndarray]:
        words = snapshots.pack(list(self._word_ids))
        return {"words": words, "frames": self._frames.rows, "stacks": self._stacks.rows}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._word_ids.clear()
        self._table[:] = 0
        self._tokens.cache_clear()
        for word in snapshots.unpack(state["words"]):
            self._word_id(word)
        self._frames.load(state["frames"])
        self._stacks.load(state["stacks"])


def _bucket(count: int, width: int) -> int:
    """Rounds up, since each size is compiled once: finely where padding costs wide products."""
    if not forms.on_cpu() or count * width <= 8192:  # padding is cheap, and compiling is dear
        return 1 << (max(count, 256) - 1).bit_length()
    count = max(count, 128)
    step = (1 << (count - 1).bit_length()) // (16 if width >= _WIDE else 4)
    return count + -count % step


def distinct_windows(tokens: np.ndarray, frame_words: int) -> np.ndarray:
    """Lists the windows of three words that repeat neither the one before nor a frame earlier.

    That drops the padding and unchanged frames. The list holds flat positions in `tokens`, in
    order, and is filled up with the position after the last.
    """
    repeated = np.zeros(tokens.shape, bool)
    for lag in (1, frame_words):
        if lag + 2 < tokens.shape[1]:
            same = tokens[:, lag:] == tokens[:, :-lag]
            repeated[:, lag:-2] |= same[:, :-2] & same[:, 1:-1] & same[:, 2:]
    kept = np.flatnonzero(~repeated)
    windows = np.full(tokens.size + 1, tokens.size, np.int32)
    windows[: len(kept)] = kept
    return windows
