"""Forms of the first paper's beta(X_i, x): what the local slopes are fitted on.

Any function of two curves serves too. It gets a training curve and the query as 1-D NumPy arrays, and
returns a number that is 0 when they are equal.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fxr._labels.description import Description
from fxr._labels.grid import Grid, at_present_points
from fxr._labels.options import whole_number
from fxr._numeric.arrays import Array
from fxr._numeric.components import principal_axes
from fxr._numeric.pls import partial_least_squares
from fxr._numeric.slopes import DistanceSlopes, LinearSlopes, NoSlopes, Slopes, UserSlopes
from fxr._numeric.space import Space
from fxr._numeric.training import Training

__all__ = ["Beta", "distance", "pca", "pls", "projection"]


@dataclass(frozen=True, repr=False)
class Beta(Description):
    """The base of every form of beta."""

    # As in ``Metric``, the members with an underscore are hidden from users, not from the package.
    _supervised: ClassVar[bool] = False

    @property
    def _count(self) -> int:
        """How many slopes it fits."""
        return getattr(self, "n", 1)

    def __post_init__(self) -> None:
        whole_number(getattr(self, "n", 1), "n")

    def _slopes(self, training: Training, space: Space) -> Slopes:
        raise NotImplementedError

    def _on(self, grid: Grid) -> Self:
        return self


@dataclass(frozen=True, repr=False)
class projection(Beta):
    r""":math:`\beta(X_i, x) = \int \theta(t) (X_i(t) - x(t)) dt`, on the raw curves (Attouch et al., 2017).

    With ``metric=Projection(theta)`` this meets the paper's condition that :math:`|\beta|` be comparable
    to the distance. The other forms do not, in general.

    Parameters
    ----------
    theta : DataArray, array, callable or dict
        As for :class:`fxr.metrics.Projection`.

    Examples
    --------
    >>> projection([0.0, 1.0, 0.0])
    projection(<3 values>)
    """

    theta: Any

    def _on(self, grid: Grid) -> Self:
        return replace(self, theta=grid.on_points(self.theta, "theta", absent=0))

    def _slopes(self, training: Training, space: Space) -> Slopes:
        weights = training.domain.weights
        direction = at_present_points(self.theta, training.domain, "theta") * weights
        return LinearSlopes(training, Space(weights), direction[None, None, None])


@dataclass(frozen=True, repr=False)
class pca(Beta):
    r""":math:`\beta_j(X_i, x) = \langle v_j, X_i - x \rangle` on principal axes in the semi-metric's space.

    Parameters
    ----------
    n : int
        How many slopes. The paper has one.

    Examples
    --------
    >>> pca(3)
    pca(3)
    """

    n: int

    def _slopes(self, training: Training, space: Space) -> Slopes:
        if space.is_principal:  # once whitened, every axis would tie
            return LinearSlopes(training, space, np.eye(self.n, len(space.weights))[None, None])
        return LinearSlopes(training, space, principal_axes(training, space, self.n).directions[None, None])


@dataclass(frozen=True, repr=False)
class pls(Beta):
    r""":math:`\beta_j(X_i, x) = t_j(X_i) - t_j(x)` on PLS scores learnt in the semi-metric's space.

    Each response has its own scores, and a left-out curve gets those learnt without its fold.

    Parameters
    ----------
    n : int
        How many slopes.

    Examples
    --------
    >>> pls(1)
    pls(1)
    """

    n: int
    _supervised = True

    def _slopes(self, training: Training, space: Space) -> Slopes:
        return LinearSlopes(training, space, partial_least_squares(training, space, self.n).directions)


@dataclass(frozen=True, repr=False)
class distance(Beta):
    r""":math:`\beta(X_i, x) = d(X_i, x)`: the fit extrapolates the neighbours' y to distance 0.

    Examples
    --------
    >>> distance()
    distance()
    """

    def _slopes(self, training: Training, space: Space) -> Slopes:
        return DistanceSlopes()


@dataclass(frozen=True, repr=False)
class function(Beta):
    """A user's callable."""

    func: Callable[[Array, Array], float]

    def _slopes(self, training: Training, space: Space) -> Slopes:
        return UserSlopes(training, self.func)


@dataclass(frozen=True, repr=False)
class none(Beta):
    """No slope: the local mean."""

    @property
    def _count(self) -> int:
        return 0

    def _slopes(self, training: Training, space: Space) -> Slopes:
        return NoSlopes()
