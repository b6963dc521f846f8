"""The three wrappers, on the corridor whose true mask is known."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import ae_jax.gym
from ae_jax.envs.own.contract import Transition
from ae_jax.errors import UserError
from ae_jax.gym import LearnedMask, VectorLearnedMask, find_mask, nothing_changed

from ..runs.support import REPOSITORY
from .worlds import TAXI, VALID, GymCorridor, gym_corridor

COPIES = 4


def wander(env, steps):
    """Returns each observation and mask of a walk that keeps to the mask."""
    env.action_space.seed(0)
    (_, info), walk = env.reset(seed=0), []
    for _ in range(steps):
        seen, _, *ended, info = env.step(env.action_space.sample(info["action_mask"]))
        if any(ended):
            seen, info = env.reset()
        walk.append((copy.deepcopy(seen), info["action_mask"]))
    return walk


def is_exact(env):
    return all((mask == VALID[seen.argmax()]).all() for seen, mask in wander(env, 20))


@pytest.fixture
def trained():
    wander(env := LearnedMask(gym_corridor()), 300)
    return env


def test_it_learns_taxis_own_mask():
    taxi = gymnasium.make(TAXI)
    walk = wander(env := LearnedMask(taxi, nothing_changed), 8000)
    assert env.action_masks().dtype == bool and walk[-1][1].dtype == np.int8
    assert (env.action_masks() == walk[-1][1]).all()
    assert walk[0][1].sum() == 1  # the warm-up
    assert 0 < env.stats["retries_worked"] < env.stats["retries"] < env.stats["steps"] == 8000
    env.freeze()
    states, masks = map(np.array, zip(*wander(env, 1000), strict=True))
    truth = np.array([taxi.unwrapped.action_mask(state) for state in states], bool)
    assert masks[truth].mean() > 0.98 and masks[~truth].mean() < 0.05


def test_a_frozen_mask_neither_learns_nor_retries_through_outer_wrappers(trained):
    outer, before = gymnasium.wrappers.RecordEpisodeStatistics(trained), trained.stats
    outer.set_wrapper_attr("learning", False)
    assert is_exact(outer) and find_mask(outer).stats == before
    with pytest.raises(UserError, match="not within a LearnedMask"):
        find_mask(gym_corridor())


def test_an_evaluation_environment_follows_the_mask_and_teaches_it_nothing():
    leader = LearnedMask(gym_corridor())
    follower = LearnedMask(gym_corridor(), shared_with=gymnasium.Wrapper(leader))
    assert not is_exact(follower)
    wander(leader, 300)
    assert is_exact(follower) and leader.stats["steps"] == 300
    with pytest.raises(UserError, match="same spaces"):
        LearnedMask(gymnasium.make("CartPole-v1"), shared_with=leader)


def test_a_saved_or_copied_mask_goes_on_as_the_original_does(trained, tmp_path):
    trained.save(path := tmp_path / "new" / "mask")
    loaded = LearnedMask(gym_corridor(), beta=9).load(path)
    copies = loaded, pickle.loads(pickle.dumps(trained)), copy.deepcopy(trained)
    walk = wander(trained, 100)
    for other in copies:
        np.testing.assert_equal(wander(other, 100), walk)
        assert other.stats == trained.stats


def test_a_wrong_file_is_named_and_changes_nothing(trained, tmp_path):
    trained.save(path := tmp_path / "mask.npz")
    with pytest.raises(UserError, match="for other spaces"):
        LearnedMask(gymnasium.make("CartPole-v1")).load(path)
    np.savez(tmp_path / "pickle.npz", about=np.array([object()]))
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:-200])
    for name in ("pickle.npz", "cut.npz", "absent.npz"):
        with pytest.raises(UserError, match=f"Cannot read the mask .*{name}"):
            trained.load(tmp_path / name)
    assert trained.stats["steps"] == 300


@pytest.mark.parametrize(
    ("space", "number"),
    [
        (spaces.Discrete(4, start=7), lambda action: action - 7),
        (spaces.MultiDiscrete([2, 2], start=[1, 0]), lambda action: 2 * action[0] - 2 + action[1]),
    ],
    ids=["start", "factors"],
)
def test_the_agent_sees_one_discrete_space(space, number):
    env = LearnedMask(gymnasium.wrappers.TransformAction(gym_corridor(), number, space))
    wander(env, 300)
    env.freeze()
    assert env.action_space.n == 4 and is_exact(env)
    with pytest.raises(UserError, match="not of the wrapper's action_space"):
        env.step(-1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": lambda seen: np.zeros(20_000)}, "features are too many"),
        ({"features": lambda seen: [np.nan]}, "not all finite"),
        ({"beta": "theory"}, "must be a number"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"signal": "signal"}, "must be a function"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(UserError, match=message):
        LearnedMask(GymCorridor(), **options).reset()


def test_nothing_changed_is_false_of_a_step_that_pays_or_ends():
    seen = {"image": np.zeros(2), "mission": "go"}
    step = Transition(seen, 0, -1.0, copy.deepcopy(seen), False, {})
    changes = {"reward": 1.0}, {"terminated": True}, {"next_observation": seen | {"mission": ""}}
    assert nothing_changed(step) and not any(nothing_changed(step._replace(**c)) for c in changes)


def checked_signal(step):
    """The corridor's own signal must agree with both observations, also at an episode's end."""
    assert (
        step.info["signal"] == nothing_changed(step) == (step.observation.argmax() != step.action)
    )
    return step.info["signal"]


def copying_corridor():
    """Vector environments hand on a last observation as it is, and the corridor would reuse it."""
    return gymnasium.wrappers.TransformObservation(gym_corridor(), np.copy, None)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environment_has_one_mask_in_each_mode_of_resetting(mode):
    inner = SyncVectorEnv([copying_corridor] * COPIES, autoreset_mode=mode)
    envs, rng, restarts = VectorLearnedMask(inner, checked_signal), np.random.default_rng(0), 0
    (_, infos), ended = envs.reset(seed=0), np.zeros(COPIES, bool)
    for _ in range(100):
        restarts += ended.sum() * (mode is AutoresetMode.NEXT_STEP)
        actions = (infos["action_mask"] * rng.random((COPIES, 4))).argmax(1)
        *_, terminated, truncated, infos = envs.step(actions)
        if (ended := terminated | truncated).any() and mode is AutoresetMode.DISABLED:
            _, infos = envs.reset(options={"reset_mask": ended})
    assert envs.stats["steps"] == 100 * COPIES - restarts
    assert (envs.action_masks() == infos["action_mask"]).all()
    assert is_exact(LearnedMask(gym_corridor(), shared_with=envs))


def test_forked_copies_work_or_say_why_not(spawn):
    script = f"""
import sys; sys.path.append({str(REPOSITORY / "tests/own")!r})
import pytest
from gymnasium.vector import AsyncVectorEnv
from ae_jax.errors import UserError
from ae_jax.gym import LearnedMask, VectorLearnedMask
from worlds import gym_corridor

def masked():
    return AsyncVectorEnv([lambda: LearnedMask(gym_corridor())], context="fork")

for make in masked, lambda: VectorLearnedMask(AsyncVectorEnv([gym_corridor], context="fork")):
    envs = make()
    envs.reset(seed=0)
    assert envs.step([0])[4]["action_mask"].all()
    envs.close()
with pytest.raises(UserError, match="forked after JAX"):
    masked().reset()
"""
    process = spawn("-c", script)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors


@pytest.mark.parametrize("door", ["single", "vector", "dummy", "subprocess"])
def test_maskable_ppo_trains_through_each_wrapper(door):
    contrib = pytest.importorskip("sb3_contrib")
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from stable_baselines3.common import vec_env

    if door == "single":
        env = LearnedMask(copying_corridor(), checked_signal)
    elif door == "vector":
        env = as_vec_env(VectorLearnedMask(same_step(), checked_signal))
    else:
        kind = vec_env.DummyVecEnv if door == "dummy" else vec_env.SubprocVecEnv
        options = {"start_method": "fork"} if door == "subprocess" else {}
        inner = kind([copying_corridor] * COPIES, **options)
        env = vec_env.VecMonitor(ae_jax.gym.VecLearnedMask(inner, checked_signal))
    model = contrib.MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(256)
    assert find_mask(env).stats["steps"] == 256
    assert np.median(model.rollout_buffer.action_masks[-16:].sum(-1)) == 1
    model.get_env().env_method("freeze")
    returns, lengths = evaluate_policy(model, model.get_env(), 8, return_episode_rewards=True)
    assert min(returns) == 1 and max(lengths) <= 3 and find_mask(env).stats["steps"] == 256
    env.close()


def same_step():
    return SyncVectorEnv([copying_corridor] * COPIES, autoreset_mode=AutoresetMode.SAME_STEP)


def as_vec_env(envs):
    """Stable-Baselines3 takes no Gymnasium vector environment by itself."""
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

    class Bridge(DummyVecEnv):
        def reset(self):
            return self.env.reset(seed=0)[0]

        def step_wait(self):
            seen, rewards, terminated, truncated, _ = self.env.step(self.actions)
            return seen, rewards, terminated | truncated, [{} for _ in seen]

        def has_attr(self, name):
            return hasattr(self.env, name)

        def env_method(self, name, indices=None):
            return getattr(self.env, name)()

    bridge = Bridge([gym_corridor] * COPIES)
    bridge.env = envs
    return VecMonitor(bridge)
