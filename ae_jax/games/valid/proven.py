"""Which templates have had an effect with which things, and so are worth another try."""

from typing import Any

from ae_jax.games.valid.things import Kind

_ANY = -1

type Pattern = tuple[Kind | None, ...]


def _patterns(kinds: tuple[Kind, ...], for_any: bool) -> list[Pattern]:
    """Returns the kinds, and them with one left open, as in `put (any held thing) in sack`."""
    opened = [(*kinds[:n], (_ANY, held), *kinds[n + 1 :]) for n, (_, held) in enumerate(kinds)]
    return [kinds, *opened, *[(None,) * len(kinds)] * for_any]


class Proven:
    def __init__(self) -> None:
        self.load(({}, {}))

    def state(self) -> Any:
        return self._first_kinds, self._templates

    def load(self, state: Any) -> None:
        self._first_kinds: dict[tuple[Pattern, int], tuple[Kind, ...]] = state[0]
        self._templates: dict[Pattern, set[int]] = state[1]

    def record(self, template: int, kinds: tuple[Kind, ...]) -> None:
        """One effect proves it for those kinds, and for any single thing. A pattern takes two."""
        for pattern in _patterns(kinds, for_any=True):
            is_second = self._first_kinds.setdefault((pattern, template), kinds) != kinds
            if is_second or pattern in (kinds, (None,)):
                self._templates.setdefault(pattern, set()).add(template)

    def templates(self, kinds: tuple[Kind, ...], for_any: bool = False) -> set[int]:
        """`for_any` adds those that are proven only for other things, which are many."""
        return set().union(*[self._templates.get(one, ()) for one in _patterns(kinds, for_any)])
