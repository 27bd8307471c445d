"""What every semi-metric is built from."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from fxr._labels.description import Description
from fxr._labels.grid import Grid
from fxr._numeric.arrays import Array
from fxr._numeric.components import moments
from fxr._numeric.filters import projector
from fxr._numeric.space import Space
from fxr._numeric.training import Training


@dataclass(frozen=True, repr=False)
class Metric(Description):
    """The base of every semi-metric."""

    # The members with an underscore are hidden from users only. They are how the package reads a
    # semi-metric: ``_on`` and ``_powers`` while labels are on, and then as a ``MetricRecipe``.
    _learns_from_y: ClassVar[bool] = False

    def __post_init__(self) -> None:
        inner = getattr(self, "metric", self)
        if not isinstance(inner, Metric):
            raise TypeError(f"metric={inner!r} is not a semi-metric. Use one from fxr.metrics, such as L2().")

    def _space(self, training: Training, base: Space) -> Space:
        """Learn what is needed, and extend ``base``, whose points are still curves on the grid."""
        raise NotImplementedError

    def _powers(self) -> tuple[float, float] | None:
        """A distance has the curves' units to the first power, times the argument's to the second."""
        return None

    def _on(self, grid: Grid) -> Self:
        """The same with every labelled function turned into one value a point."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        inner = {name: value._on(grid) for name, value in options.items() if isinstance(value, Metric)}
        return replace(self, **inner)

    @property
    def _supervised(self) -> bool:
        return self._learns_from_y or (hasattr(self, "metric") and self.metric._supervised)


def scores(space: Space, origin: Array, directions: Array) -> Space:
    """The Euclidean space of a few projections."""
    removed = float(np.linalg.norm(np.abs(directions) @ (np.abs(origin) + space.removed)))
    return Space(np.ones(len(directions)), (*space.steps, projector(origin, directions)), removed=removed)


def on_one_scale(training: Training, space: Space) -> Space:
    """Free each variable of a Dataset from its own units and its argument's. A constant one drops out."""
    domain = training.domain
    if not domain.rescale:
        return space
    variance, weights = moments(training, space)[1], space.weights.copy()
    for columns in map(slice, domain.edges, domain.edges[1:]):
        length, total = domain.weights[columns].sum(), variance[columns] @ domain.weights[columns]
        spread = np.sqrt(total / length) if total else np.inf
        weights[columns] /= spread if space.power == np.inf or not total else length * spread**space.power
    return replace(space, weights=weights)
