"""Semi-metrics: ways to say how far apart two curves are.

Integrals use trapezoid weights on the real coordinate, with time in days. In a Dataset, each variable
is first scaled to unit integrated variance over the training curves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fxr._labels.grid import Grid, at_present_points
from fxr._labels.options import whole_number
from fxr._numeric.arrays import Array
from fxr._numeric.components import principal_axes
from fxr._numeric.filters import local_polynomial, standard_normal_variate
from fxr._numeric.pls import partial_least_squares
from fxr._numeric.space import Space
from fxr._numeric.training import Training
from fxr.metrics._base import Metric, on_one_scale, scores

__all__ = [
    "L2",
    "PCA",
    "PLS",
    "SNV",
    "Derivative",
    "Embedding",
    "Fourier",
    "Lp",
    "Metric",
    "Pairwise",
    "Projection",
]


@dataclass(frozen=True, repr=False)
class L2(Metric):
    r"""The root of the integrated squared difference, :math:`\sqrt{\int w(t) (a(t) - b(t))^2 dt}`.

    Parameters
    ----------
    weight : DataArray, array, callable or dict, optional
        :math:`w` along the argument, such as the cosine of latitude. For a Dataset, a dict gives a number
        or a function for each variable.

    Examples
    --------
    >>> L2(weight={"demand": 2})
    L2(weight={'demand': 2})
    """

    weight: Any = None

    def _on(self, grid: Grid) -> Self:
        if self.weight is None:
            return self
        weight = grid.on_points(self.weight, "weight", absent=1)
        if (weight < 0).any() or not (weight > 0).any():
            raise ValueError(
                f"weight has the value {weight.min()}. It must be 0 or more, and positive somewhere."
            )
        return replace(self, weight=weight)

    def _space(self, training: Training, base: Space) -> Space:
        space = on_one_scale(training, base)
        if self.weight is None:
            return space
        weight = at_present_points(self.weight, training.domain, "weight")
        return replace(space, weights=space.weights * weight)

    def _powers(self) -> tuple[float, float] | None:
        return 1, 0.5


@dataclass(frozen=True, repr=False)
class Lp(Metric):
    r""":math:`(\int |a(t) - b(t)|^p dt)^{1/p}`, or the largest difference if ``p`` is infinite.

    Parameters
    ----------
    p : float
        1 or more.

    Examples
    --------
    >>> Lp(float("inf"))
    Lp(inf)
    """

    p: float

    def __post_init__(self) -> None:
        if not isinstance(self.p, int | float | np.number) or not self.p >= 1:
            raise ValueError(f"p={self.p!r} must be a number, 1 or more, or float('inf').")

    def _space(self, training: Training, base: Space) -> Space:
        weights = base.weights if self.p < np.inf else np.ones(len(base.weights))
        return on_one_scale(training, replace(base, weights=weights, power=float(self.p)))

    def _powers(self) -> tuple[float, float] | None:
        return 1, 1 / self.p


@dataclass(frozen=True, repr=False)
class Derivative(Metric):
    r""":math:`\sqrt{\int (a^{(m)}(t) - b^{(m)}(t))^2 dt}`, with the derivatives of :func:`fxr.derivative`.

    It ignores baselines: offsets at order 1, and tilts too at order 2 (Ferraty and Vieu, 2006, section 3.4).

    Parameters
    ----------
    order : int
        :math:`m`. Order 0 is L2, of smoothed curves if ``window`` is given.
    window : int, optional
        How many points each derivative is fitted to. By default, the root of their number, up to 101.

    Examples
    --------
    >>> Derivative(2, window=15)
    Derivative(2, window=15)
    """

    order: int
    window: int | None = None

    def __post_init__(self) -> None:
        whole_number(self.order, "order", 0)
        if self.window is not None:
            whole_number(self.window, "window", self.order + 1)

    def _on(self, grid: Grid) -> Self:
        for dim, coordinate in grid.coordinates.items():
            if coordinate.size <= self.order:
                raise ValueError(
                    f"A derivative of order {self.order} needs more than the {coordinate.size} points of "
                    f"{dim!r}. Use a lower order."
                )
        if self.order and grid.domain.is_field:
            raise ValueError(f"A field on {list(grid.dims)} has no one derivative. Use L2(), or one `dim`.")
        return self

    def _space(self, training: Training, base: Space) -> Space:
        if self.order or self.window:
            base = base.then(local_polynomial(training.domain, self.order, self.window))
        return on_one_scale(training, base)

    def _powers(self) -> tuple[float, float] | None:
        return 1, 0.5 - self.order


@dataclass(frozen=True, repr=False)
class PCA(Metric):
    r""":math:`\sqrt{\sum_{j \le n} \langle a - b, v_j \rangle^2}` over the training curves' principal axes.

    See Ferraty and Vieu (2006, section 3.4). Axes past the rank of the curves count for nothing.

    Parameters
    ----------
    n : int
        How many axes.
    whiten : bool
        Divide each score by its standard deviation.
    metric : Metric
        The space to find the axes in, such as ``Derivative(2)``.

    Examples
    --------
    >>> PCA(10, whiten=True)
    PCA(10, whiten=True)
    """

    n: int
    whiten: bool = False
    metric: Metric = L2()

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.n, "n")

    def _space(self, training: Training, base: Space) -> Space:
        space = self.metric._space(training, base)
        axes = principal_axes(training, space, min(self.n, len(space.weights)))
        scale = np.sqrt(np.where(axes.variance > 0, axes.variance, 1)) if self.whiten else np.ones(1)
        return replace(scores(space, axes.mean, axes.directions / scale[:, None]), is_principal=True)

    def _powers(self) -> tuple[float, float] | None:
        return (0, 0) if self.whiten else self.metric._powers()


@dataclass(frozen=True, repr=False)
class PLS(Metric):
    r""":math:`\sqrt{\sum_{j \le n} (t_j(a) - t_j(b))^2}` over partial least squares scores for y.

    Weight functions have unit norm, as in NIPALS (Wold, Sjöström and Eriksson, 2001). A left-out curve is
    measured with scores that were learnt without its fold.

    Parameters
    ----------
    n : int
        How many scores.
    metric : Metric
        The space to learn them in.

    Examples
    --------
    >>> PLS(5, metric=Derivative(1))
    PLS(5, metric=Derivative(1))
    """

    n: int
    metric: Metric = L2()
    _learns_from_y = True

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.n, "n")

    def _space(self, training: Training, base: Space) -> Space:
        space = self.metric._space(training, base)
        pls = partial_least_squares(training, space, min(self.n, len(space.weights)))
        return scores(space, pls.mean[-1], pls.directions[-1, 0])

    def _powers(self) -> tuple[float, float] | None:
        return self.metric._powers()


@dataclass(frozen=True, repr=False)
class Fourier(Metric):
    r"""L2 between the curves' projections on :math:`1, \sin \omega t, \cos \omega t, \sin 2 \omega t, \dots`.

    One period is the range of the coordinate.

    Parameters
    ----------
    n : int
        How many of those functions: 1 is the mean, and 3 adds the first harmonic.

    Examples
    --------
    >>> Fourier(5)
    Fourier(5)
    """

    n: int

    def __post_init__(self) -> None:
        whole_number(self.n, "n")

    def _space(self, training: Training, base: Space) -> Space:
        from scipy.linalg import block_diag, orth

        domain, space = training.domain, on_one_scale(training, base)
        if domain.is_field:
            raise ValueError("Fourier needs curves with one argument, not a field. Use PCA, or one `dim`.")
        j, waves = np.arange(min(self.n, len(space.weights) + 1)), []
        for (t,) in domain.axes:
            phase = 2 * np.pi * (t[:, None] - t.min()) / (np.ptp(t) or 1) * ((j + 1) // 2)
            waves.append(np.where(j % 2, np.sin(phase), np.cos(phase)))
        root = np.sqrt(domain.weights)[:, None]
        basis = orth(block_diag(*waves)[domain.present] * root, rcond=1e-10)
        return scores(space, space.embed(training.typical())[0], basis.T * np.sqrt(space.weights))

    def _powers(self) -> tuple[float, float] | None:
        return 1, 0.5


@dataclass(frozen=True, repr=False)
class Projection(Metric):
    r""":math:`|\int \theta(t) (a(t) - b(t)) dt|`, the single-index semi-metric of Attouch et al. (2017).

    Parameters
    ----------
    theta : DataArray, array, callable or dict
        :math:`\theta` along the argument. For a Dataset, a dict gives one for each variable that counts.

    Examples
    --------
    >>> Projection(np.sin)
    Projection(sin)
    """

    theta: Any

    def _on(self, grid: Grid) -> Self:
        return replace(self, theta=grid.on_points(self.theta, "theta", absent=0))

    def _space(self, training: Training, base: Space) -> Space:
        direction = at_present_points(self.theta, training.domain, "theta") * base.weights
        return scores(base, base.embed(training.typical())[0], direction[None])


@dataclass(frozen=True, repr=False)
class SNV(Metric):
    r"""Another semi-metric, after each curve is standardised to :math:`(x - \bar x) / s_x`.

    This is the standard normal variate of Barnes, Dhanoa and Lister (1989), as in :func:`fxr.snv`. A model
    remembers it, so new curves are passed raw.

    Parameters
    ----------
    metric : Metric
        What measures the standardised curves.

    Examples
    --------
    >>> SNV(Derivative(1))
    SNV(metric=Derivative(1))
    """

    metric: Metric = L2()

    def _space(self, training: Training, base: Space) -> Space:
        return self.metric._space(training, base.then(standard_normal_variate(training.domain)))

    def _powers(self) -> tuple[float, float] | None:
        powers = self.metric._powers()
        return None if powers is None else (0, powers[1])


@dataclass(frozen=True, repr=False)
class Embedding(Metric):
    r""":math:`\|f(a) - f(b)\|`, the Euclidean distance between features of your own.

    Parameters
    ----------
    func : callable
        From a NumPy array of (curve, point) to one of (curve, feature). It must treat each row on its own.
        Points come in the training curves' order, less those that every curve lacks.

    Examples
    --------
    >>> def extremes(curves):
    ...     return np.stack([curves.min(1), curves.max(1)], axis=1)
    >>> Embedding(extremes)
    Embedding(extremes)
    """

    func: Callable[[Array], Array]

    def _space(self, training: Training, base: Space) -> Space:
        step = partial(_features, self.func)
        return base.then(step, step(base.embed(training.typical())).shape[1])


@dataclass(frozen=True, repr=False)
class Pairwise(Metric):
    """Any distance of your own. It is called for every pair, so prefer :class:`Embedding` where one will do.

    Parameters
    ----------
    func : callable
        From two curves, as 1-D NumPy arrays laid out as for :class:`Embedding`, to a number, 0 or more.

    Examples
    --------
    >>> def peak_gap(a, b):
    ...     return abs(a.max() - b.max())
    >>> Pairwise(peak_gap)
    Pairwise(peak_gap)
    """

    func: Callable[[Array, Array], float]

    def _space(self, training: Training, base: Space) -> Space:
        return replace(base, pairwise=self.func)


def _features(function: Callable[[Array], Array], rows: Array) -> Array:
    features = np.asarray(function(rows.copy()), float)
    if features.shape[:1] != rows.shape[:1] or not np.isfinite(features).all():
        raise ValueError(
            f"The Embedding function gave shape {features.shape} for {len(rows)} curves, or a value that is "
            "not finite. It must return one row of finite features for each row of its input."
        )
    return features.reshape(len(rows), -1)
