import jax
import numpy as np

from ae_jax import elimination


def test_max_and_greedy_equal_numpy():
    rng = np.random.default_rng(0)
    values = (rng.integers(-3, 4, (500, 9)) * 10.0 ** rng.integers(-9, 9, (500, 1))).astype("f")
    masks = rng.random((500, 9)) < 0.2
    empty = ~masks.any(1)
    assert empty.any()
    masked = np.where(masks | empty[:, None], values, -np.inf)
    np.testing.assert_array_equal(jax.vmap(elimination.masked_max)(values, masks), masked.max(1))
    greedy = jax.vmap(elimination.masked_greedy)(values, masks)
    np.testing.assert_array_equal(greedy, masked.argmax(1))


def test_an_admissible_minus_infinity_beats_an_eliminated_action():
    assert elimination.masked_greedy(np.array([5, -np.inf]), np.array([False, True])) == 1


def test_random_is_uniform_over_the_admissible():
    keys = jax.random.split(jax.random.key(0), 6000)
    for mask, shares in (([1, 0, 1, 1], [1 / 3, 0, 1 / 3, 1 / 3]), ([0, 0, 0, 0], [1 / 4] * 4)):
        drawn = jax.vmap(elimination.masked_random, (0, None))(keys, np.array(mask, bool))
        np.testing.assert_allclose(np.bincount(drawn, minlength=4) / 6000, shares, rtol=0.08)
