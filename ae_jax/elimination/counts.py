"""The same bandit for one-hot features, where V is diagonal and the rule reduces to counts."""

from typing import Any


def bounds(tries: Any, refusals: Any, ridge: float, beta: Any) -> tuple[Any, Any]:
    """Returns estimates and widths. NumPy's arrays stay NumPy's, which spares a call to JAX."""
    weight = ridge + tries
    return refusals / weight, (beta / weight) ** 0.5


def log_det_gain(tries: Any, ridge: Any) -> Any:
    """Returns how much log det V grows when a pair that has had `tries` is tried once more."""
    return tries.__array_namespace__().log1p(1 / (ridge + tries))
