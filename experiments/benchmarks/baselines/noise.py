"""An environment of any size, for timing."""

import gymnasium
import numpy as np


class Noise(gymnasium.Env):
    """Costs next to nothing. Most actions are refused, by a rule that the first feature decides."""

    def __init__(self, actions, features):
        self.action_space = gymnasium.spaces.Discrete(actions)
        self.observation_space = gymnasium.spaces.Box(0, 1, (features,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._age = 0
        return self._observe(), {}

    def _observe(self):
        self._seen = self.np_random.random(self.observation_space.shape, np.float32)
        return self._seen

    def step(self, action):
        refused, self._age = bool(action % 4 != int(4 * self._seen[0])), self._age + 1
        return self._observe(), float(not refused), self._age == 100, False, {"signal": refused}
