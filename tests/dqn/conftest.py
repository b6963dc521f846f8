import pytest

from ae_jax.games.game import Outcome
from ae_jax.runs.values import resolve


@pytest.fixture(scope="session")
def small():
    """Makes settings for a network small enough to compile and train in a moment."""
    base = {"task": "demo", "q_filters": 8, "aen_filters": 4, "hidden": 16, "vocabulary": 256}
    base |= {"replay": 4000, "batch": 16, "learn_after": 0, "novelty": 0.0}
    return lambda **settings: resolve(base | settings)


@pytest.fixture(scope="session")
def screen():
    def make(look, inventory="", reply="", score=0):
        return Outcome(reply, look, inventory, score, 0.0, False, False, False, False)

    return make
