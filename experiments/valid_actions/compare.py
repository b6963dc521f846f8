"""Replays the states that oracle.py recorded, and compares `ValidActions` with the oracle's lists.

    taskset -c 0 python experiments/valid_actions/compare.py STORY_FOLDER OUT [GAME...] > table.csv

Random play and the walkthrough each start with nothing learned. A machine's speed drifts, so the
oracle is timed again in every 16th state, and its recorded times are scaled by the change.
"""

import collections
import csv
import ctypes
import sys
import time
from pathlib import Path

import jericho
import numpy as np
import oracle

began = time.perf_counter()
from ae_jax.games import ValidActions

IMPORT_SECONDS = time.perf_counter() - began
RETIMED_EVERY = 16


def world(env):
    """The score, and what `get_world_state_hash` digests but for names: a parser may write one."""
    objects = np.frombuffer(env.get_world_objects(clean=True), np.uint8)
    objects = objects.reshape(-1, ctypes.sizeof(jericho.ZObject))[
        :, jericho.ZObject.parent.offset :
    ].tobytes()
    return hash((objects, env._get_special_ram().tobytes(), env.get_score()))


def effects(env, commands):
    """Returns a command for each other world, or ending, that the commands lead to."""
    state, before, found = env.get_state(), (world(env), False), {}
    for command in commands:
        ended = env.step(command)[2]
        found.setdefault((world(env), ended), command)
        env.set_state(state)
    found.pop(before, None)
    return found


def logs(env, commands):
    """The oracle's own key: its log of writes, even of those that change nothing."""
    return env._filter_candidate_actions(commands, use_ctypes=True).keys() if commands else set()


def compare(story, episodes):
    env, total = jericho.FrotzEnv(str(story)), collections.Counter()
    retimed = collections.Counter()
    oracle.ask(env)  # It loads spaCy, which is not counted against it.
    began = time.perf_counter()
    valid_actions = ValidActions(env)
    total["our_seconds"] = IMPORT_SECONDS + time.perf_counter() - began
    for episode in episodes:
        oracle.start(env, episode["seed"])
        for step in episode["steps"]:
            began = time.perf_counter()
            listed = valid_actions()
            total["our_seconds"] += time.perf_counter() - began
            if total["states"] % RETIMED_EVERY == RETIMED_EVERY // 2:
                retimed.update(now=oracle.ask(env)[1], recorded=step["seconds"])
            ours, theirs = effects(env, listed).keys(), effects(env, step["valid"]).keys()
            their_logs = logs(env, step["valid"])
            played = effects(env, [step["command"]] * (episode["seed"] is None)).keys()
            total.update(
                states=1,
                oracle_seconds=step["seconds"],
                our_commands=len(listed),
                oracle_commands=len(step["valid"]),
                oracle_effects=len(theirs),
                shared_effects=len(theirs & ours),
                oracle_logs=len(their_logs),
                shared_logs=len(their_logs & logs(env, listed)),
                walkthrough_effects=len(played),
                ours_has=len(played & ours),
                oracle_has=len(played & theirs),
            )
            env.step(step["command"])
    total["oracle_seconds"] *= retimed["now"] / retimed["recorded"]
    return {name: round(value, 1) for name, value in total.items()}


if __name__ == "__main__":
    stories, out, *games = sys.argv[1:]
    table = csv.writer(sys.stdout, lineterminator="\n")
    for number, game in enumerate(games or oracle.TUNING + oracle.HELD_OUT):
        walkthrough, *plays = oracle.read(Path(out, game).with_suffix(".jsonl"))
        for part, episodes in (("random", plays), ("walkthrough", [walkthrough])):
            row = {"game": Path(game).stem, "part": part} | compare(Path(stories, game), episodes)
            table.writerows([row, row.values()][bool(number or part != "random") :])
            sys.stdout.flush()
