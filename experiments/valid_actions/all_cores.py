"""Times the oracle with its pool of processes, and `ValidActions`, on the same random play.

Usage: python all_cores.py STORY STATES SEED. Prints the seconds of each, start-up included.
"""

import random
import sys
import time

import jericho


def main(story, states, seed):
    env, rng = jericho.FrotzEnv(story, int(seed)), random.Random(seed)
    began = time.perf_counter()
    from ae_jax.games import ValidActions

    valid_actions = ValidActions(env)
    theirs, ours = 0, time.perf_counter() - began
    for number in range(int(states)):
        if number % 100 == 0 or env.game_over() or env.victory():
            env.reset()
        began = time.perf_counter()
        listed, between = sorted(env.get_valid_actions()), time.perf_counter()
        valid_actions()
        theirs, ours = theirs + between - began, ours + time.perf_counter() - between
        env.step(rng.choice(listed or ["wait"]))
    env.pool.terminate()
    print(theirs, ours)


if __name__ == "__main__":
    main(*sys.argv[1:])
