"""A learned mask as a file of plain arrays."""

import dataclasses
import json
from pathlib import Path

import jax

from ae_jax.core import learned_files, snapshots
from ae_jax.elimination import MaskLearner, learned
from ae_jax.envs.spaces import Spaces
from ae_jax.errors import UserError

_FORMAT, _BOUND = 1, ("beta", "threshold", "ridge")


def write(path: Path, spaces: Spaces, learner: MaskLearner, state: learned.State) -> None:
    about = {"spaces": spaces} | {name: getattr(learner, name) for name in _BOUND}
    learned_files.write(path, _FORMAT, about, state)


def read(path: Path, spaces: Spaces, learner: MaskLearner) -> tuple[MaskLearner, learned.State]:
    with learned_files.reading(path, _FORMAT, "the mask") as (about, saved):
        if about["spaces"] != json.loads(json.dumps(spaces)):
            raise UserError(f"{path} holds a mask for other spaces, or other features.")
        rows = saved["aen.replay.rows"][0, 0, :1]
        template = jax.eval_shape(lambda: learner.init(jax.random.key(0), rows))
        state = snapshots.unflatten(template, saved)
        return dataclasses.replace(learner, **{name: about[name] for name in _BOUND}), state
