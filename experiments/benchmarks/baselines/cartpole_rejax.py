"""rejax on gymnax's CartPole, with our sizes and schedule. Prints steps a second over all seeds.

Usage: python cartpole_rejax.py dqn|ppo SEEDS STEPS
"""

import sys
import time

import jax
import rejax

learner, (seeds, steps) = sys.argv[1], map(int, sys.argv[2:])
common = {"env": "CartPole-v1", "total_timesteps": steps, "eval_freq": steps, "num_envs": 16}
common["skip_initial_evaluation"] = True  # Its networks have two layers of 64, as ours do.
if learner == "dqn":
    own = {"buffer_size": 100_000, "fill_buffer": 500, "batch_size": 64, "num_epochs": 4}
    algorithm = rejax.DQN.create(
        **common, **own, agent_kwargs={"activation": "relu"}, target_update_freq=400, ddqn=False
    )
else:
    algorithm = rejax.PPO.create(
        **common, num_steps=64, num_epochs=4, num_minibatches=4, agent_kwargs={"activation": "tanh"}
    )
algorithm = algorithm.replace(eval_callback=lambda *_: ())
keys = jax.random.split(jax.random.key(0), seeds)
train = jax.jit(jax.vmap(algorithm.train)).lower(keys).compile()
began = time.perf_counter()
jax.block_until_ready(train(keys))
print(seeds * steps / (time.perf_counter() - began))
