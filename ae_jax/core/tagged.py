"""Python's containers as JSON, in which each is a list that starts with the name of its type."""

from collections.abc import Callable
from typing import Any

CONTAINERS = {kind.__name__: kind for kind in (tuple, list, set, dict)}


def items_of(container: Any) -> Any:
    """A set is sorted, so that equal ones are written alike."""
    if isinstance(container, dict):
        return container.items()
    return sorted(container) if isinstance(container, set) else container


def tag(value: Any) -> Any:
    kinds = (name for name, kind in CONTAINERS.items() if isinstance(value, kind))
    if isinstance(value, int | float | str) or (name := next(kinds, None)) is None:
        return value
    return [name, *map(tag, items_of(value))]


def untag(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    build: Callable[[Any], Any] = CONTAINERS[value[0]]
    return build(map(untag, value[1:]))
