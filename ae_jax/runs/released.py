"""All that is special to folders of formats 1 and 2. They are migrated as they are read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ae_jax.core.jobs import Arrays
from ae_jax.core.settings import Settings
from ae_jax.games.story import ZORK_FILES

LAST_FORMAT = 2
_LIGHTHOUSE = "e9f77ae7eeb4a284d9609399800ceac4fdc9382c3cd6ff1f8ec31973a1b45064"
# These formats' games followed version 1 of the rules. Version 2 plays these stories alike.
_UNCHANGED_STORIES = {_LIGHTHOUSE, *ZORK_FILES.values()}
_INPUT_FIELDS = ("checksums", "num_actions", "word_width", "merged_duplicates")


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """Returns config.json in the layout of format 3. It keeps its `format_version`."""
    if config["format_version"] > LAST_FORMAT:
        return config
    inputs = {}
    for name, fields in config["inputs"].items():
        inputs[name] = named = dict(zip(_INPUT_FIELDS, fields, strict=False))
        named["outdated"] = [agent for agent in config["agents"] if agent == "frontier"]
        if story := named["checksums"].get("story"):
            named["rules_version"] = 2 if story in _UNCHANGED_STORIES else 1
    for cell in config["cells"].values():
        cell["learner"] = "q_learning" if cell["task"] in ("grid", "jax_table") else "dqn"
    return {"agent_defaults": {name: {} for name in inputs}} | config | {"inputs": inputs}


def rebuilt_list(name: str, settings: Settings, format_version: int) -> Sequence[str]:
    """These formats hold only a list's checksum, so it is made again as their release made it."""
    from ae_jax.games.commands import read_lines
    from ae_jax.games.released import released_commands

    if name == "actions":
        return released_commands(settings.task, settings.story, settings.actions, format_version)
    path = str(settings.refusals)
    phrases = dict(read_lines(path, "--refusals"))
    if format_version == 1:  # it left curly quotes as they were
        lines = Path(path).read_text("utf-8-sig").split("\n")
        return [" ".join(lines[number - 1].lower().split()) for number in phrases]
    return list(phrases.values())


def migrated_arrays(saved: Arrays) -> Arrays:
    """Returns a checkpoint's arrays as format 3 has them. Each says by its own names what it is."""
    if "counters" in saved:
        saved = _host_loop(saved)
    return {re.sub(r"^judge\.", "frozen.", name): array for name, array in saved.items()}


def _host_loop(saved: Arrays) -> Arrays:
    rng, tally, counter, faults = json.loads(saved["counters"].item())
    names = {"episodes.1": "ages", "episodes.2": "rewards"}
    if "agent.legs" in saved:
        names["episodes.0"], counter_name = "agent.marked", "agent.next_refit"
    else:
        names |= {"episodes.0": "agent.ids", "audit.ids": "agent.marked"}
        counter_name = "agent.clean_up_at"
    arrays = {
        counter_name: np.array(counter),
        "loop": np.array(json.dumps([rng, tally, faults]).encode()),
    }
    pretrained = not any(name.endswith("encoder.embedding") for name in saved)
    for name, array in saved.items():
        if pretrained and name.endswith("encoder.kernels.kernel"):
            name = name.replace("kernels.kernel", "filters")
            array = np.pad(array.T, ((0, 0), (0, -len(array) % 16)))
        arrays[names.get(name, name).replace("mask.hunches", "untried")] = array
    return arrays
