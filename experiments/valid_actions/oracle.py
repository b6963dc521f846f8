"""Plays each game with Jericho's oracle, and records its lists and their times.

    taskset -c 0 python experiments/valid_actions/oracle.py STORY_FOLDER OUT [GAME...]

It needs spaCy's `en_core_web_sm`, and goes on where it was stopped.
"""

import json
import random
import sys
import time
from pathlib import Path

import jericho

TUNING = str.split("zork1.z5 enchanter.z3 sorcerer.z3 infidel.z3")
TUNING += str.split("detective.z5 inhumane.z5 pentari.z5 reverb.z5 temple.z5")
HELD_OUT = str.split("zork2.z5 zork3.z5 advent.z5 omniquest.z5 zenon.z5")
STATES, HORIZON = 2000, 100


def start(env, seed):
    """A seed of None is the walkthrough's."""
    env.seed(seed)
    env.reset()


def ask(env):
    """Returns the oracle's list and its CPU time. On one core its pool would only cost time."""
    began = time.process_time()
    valid = sorted(env.get_valid_actions(use_parallel=False))
    return valid, time.process_time() - began


def episode(env, seed, most_steps):
    """Follows the walkthrough, or with a seed plays valid commands at random."""
    start(env, seed)
    walkthrough, rng, steps = env.get_walkthrough(), random.Random(seed), []
    for number in range(len(walkthrough) if seed is None else most_steps):
        valid, seconds = ask(env)
        command = walkthrough[number] if seed is None else rng.choice(valid or ["wait"])
        steps.append({"valid": valid, "seconds": seconds, "command": command})
        if env.step(command)[2]:
            break
    return {"seed": seed, "steps": steps}


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def record(story, path):
    env = jericho.FrotzEnv(str(story))
    while True:
        episodes = read(path)
        left = STATES - sum(len(one["steps"]) for one in episodes[1:])
        if not left:
            return
        played = episode(env, len(episodes) or None, min(left, HORIZON))
        with path.open("a") as file:
            print(json.dumps(played), file=file)


if __name__ == "__main__":
    stories, out, *games = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    for game in games or TUNING + HELD_OUT:
        record(Path(stories, game), Path(out, game).with_suffix(".jsonl"))
