"""Which curves are near which: distances, neighbours, weights and small balls."""

from typing import Any, Literal

import numpy as np
import xarray as xr

from fxr import beta as betas
from fxr._labels.fitted import Fitted, Tail
from fxr._labels.neighbors import neighbor_question, neighbor_table, reference_tail
from fxr._labels.options import numbers, whole_number
from fxr._labels.reference import Reference
from fxr._labels.results import described
from fxr._labels.roles import Curves, Dims
from fxr._labels.spans import Exclusions
from fxr._numeric.cells import Question
from fxr._numeric.kernels import Kernel, checked_kernel
from fxr._numeric.proximity import Proximity
from fxr._numeric.selection import require_curves
from fxr._options import (
    Exclude,
    Numbers,
    OneBeta,
    Response,
    bound,
    bound_metric,
    distance_units,
    one_beta,
    reach_of,
)
from fxr.metrics import L2, Metric


def distance(
    curves: Curves,
    at: Curves | None = None,
    *,
    metric: Metric = L2(),
    y: Response | None = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""The distance from each curve of ``at`` to each of the curves.

    With the default metric, :math:`d(a, b)^2 = \int (a(t) - b(t))^2 dt` by the trapezoid rule. It is computed
    from differences, so offsets cost no precision and a curve is exactly 0 from itself.

    Parameters
    ----------
    curves : DataArray or Dataset
        The reference curves. If they or ``at`` are chunked, the result is lazy.
    at : DataArray or Dataset, optional
        The curves to measure from. By default, the reference curves.
    metric : Metric
        From :mod:`fxr.metrics`.
    y : DataArray or str, optional
        The response, for a metric that is learnt from one.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    DataArray
        Over ``at``'s dimensions and the reference's, whose names and coordinates gain ``_ref``.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [3, 3]], dims=("sample", "t"), coords={"t": [0, 4]})
    >>> X.fda.distance(dim="t").values
    array([[0., 6.],
           [6., 0.]])
    """
    reference = Reference(curves, y, dim, sample_dim)
    question = Question("distance", {"distance": np.full(reference.samples.size, np.nan)}, by_block=True)
    answer = _fitted(reference, metric).ask(at, question)
    attrs = described("distance between curves", distance_units(metric, reference), metric=repr(metric))
    return answer.label("distance", "distance", attrs, reference_tail(reference))


def neighbors(
    curves: Curves,
    at: Curves | None = None,
    *,
    k: int,
    metric: Metric = L2(),
    exclude: Exclude = None,
    y: Response | None = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.Dataset:
    """The ``k`` nearest curves to each query, exactly: nearest first, and ties by position.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves to search.
    at : DataArray or Dataset, optional
        The queries. By default, each of the curves, which is then not its own neighbour.
    k : int
        How many neighbours.
    metric : Metric
        From :mod:`fxr.metrics`.
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`.
    y : DataArray or str, optional
        The response, for a metric that is learnt from one.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    Dataset
        ``distance`` and ``index`` (the position among the curves) along ``neighbor``, with the neighbours'
        labels as coordinates ending in ``_ref``. Where a query is missing, or the rules leave it too few
        curves, the distance is NaN and the index -1.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [1, 1], [5, 5]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.neighbors(k=1, dim="t").index.values
    array([[1],
           [0],
           [1]])
    """
    reference = Reference(curves, y, dim, sample_dim)
    require_curves(whole_number(k, "k"), reference.samples.size, leaving_out=at is None)
    fitted = _fitted(reference, metric, None, Exclusions.of(reference, exclude, windows=True))
    answer = fitted.ask(at, neighbor_question(k))
    return neighbor_table(reference, answer, distance_units(metric, reference), metric=repr(metric), k=k)


def weights(
    curves: Curves,
    at: Curves | None = None,
    *,
    k: int | None = None,
    bandwidth: float | None = None,
    kernel: Kernel = "epanechnikov",
    metric: Metric = L2(),
    beta: OneBeta | None = None,
    exclude: Exclude = None,
    y: Response | None = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""How much each curve counts for each query: the estimate of any y is these weights times y.

    Without ``beta``, :math:`W_i = K_i / \sum_j K_j` with :math:`K_i = K(d(x, X_i) / h)` (Chagny and Roche,
    2014). With it, :math:`W_i \propto K_i \sum_j \beta_j (\beta_j - \beta_i) K_j` (Attouch et al., 2017),
    which can be negative.

    Parameters
    ----------
    curves : DataArray or Dataset
        The reference curves. If they or ``at`` are chunked, the result is lazy.
    at : DataArray or Dataset, optional
        The queries. By default, each of the curves, which then has weight 0 for itself.
    k, bandwidth : number
        Give one: :math:`h` is the distance to the k-th nearest curve, or the bandwidth.
    kernel : str or callable
        As for :func:`knn_local_linear`.
    metric : Metric
        From :mod:`fxr.metrics`.
    beta : Beta or callable, optional
        From :mod:`fxr.beta`.
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`.
    y : DataArray or str, optional
        The response, for a metric or beta that is learnt from one.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    DataArray
        Shaped as for :func:`distance`. Each query's weights sum to 1.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [1, 1], [5, 5]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.weights(X[0], k=2, kernel="uniform", dim="t").values
    array([0.5, 0.5, 0. ])
    """
    reference = Reference(curves, y, dim, sample_dim)
    if k is None and bandwidth is None:
        raise ValueError("weights needs the size of the ball. Pass k= or bandwidth=.")
    reach = reach_of(k if k is None else whole_number(k, "k"), bandwidth, reference, at is None)
    if len(reach.sizes) > 1:
        raise ValueError(
            f"bandwidth={bandwidth!r} must be one number: without y there is nothing to choose by."
        )
    (slopes,) = bound(reference, [betas.none() if beta is None else one_beta(beta, reference)])
    fitted = _fitted(reference, metric, slopes, Exclusions.of(reference, exclude, windows=True))
    blanks = {"weights": np.full(reference.samples.size, np.nan)}
    answer = fitted.ask(at, Question("weights", blanks, (reach, checked_kernel(kernel))))
    attrs = described("weight of each reference curve", "1", metric=repr(metric), k=k, bandwidth=bandwidth)
    return answer.label("weights", "weights", attrs, reference_tail(reference))


def small_ball(
    curves: Curves,
    at: Curves | None = None,
    *,
    bandwidth: Numbers,
    metric: Metric = L2(),
    ball: Literal["local", "origin"] = "local",
    y: Response | None = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""The share of the curves within each distance of a query, or of the zero curve.

    :math:`\hat\varphi(h) = n^{-1} \sum_i 1\{d(X_i, x) \le h\}` (Chagny and Roche, 2014). How fast it falls as
    :math:`h` shrinks sets how fast any kernel estimator can converge.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves to count.
    at : DataArray or Dataset, optional
        The centres of the balls. By default, each of the curves, which is then not counted.
    bandwidth : float or list of float
        The radii :math:`h`.
    metric : Metric
        From :mod:`fxr.metrics`.
    ball : {"local", "origin"}
        ``"origin"`` gives one ball about the zero curve, and takes no ``at``.
    y : DataArray or str, optional
        The response, for a metric that is learnt from one.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    DataArray
        Over the queries and ``bandwidth``.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [1, 1], [2, 2], [5, 5]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.small_ball(bandwidth=[1, 3], ball="origin", dim="t").values
    array([0.5 , 0.75])
    """
    reference = Reference(curves, y, dim, sample_dim)
    if ball not in ("local", "origin") or (ball == "origin" and at is not None):
        raise ValueError(f"ball={ball!r} must be 'local', or 'origin' without `at`.")
    radii = numbers(bandwidth, "bandwidth", 0)
    question = Question("small_ball", {"share": np.full(radii.size, np.nan)}, (radii.ravel(),))
    answer = _fitted(reference, metric).ask(reference.grid.zero() if ball == "origin" else at, question)
    tail = Tail.along("bandwidth", radii, described("radius of the ball", distance_units(metric, reference)))
    attrs = described("share of the curves in the ball", "1", metric=repr(metric), ball=ball)
    return answer.label("share", "small_ball", attrs, tail)


def _fitted(
    reference: Reference, metric: Metric, beta: Any = None, exclusions: Exclusions | None = None
) -> Fitted:
    return Fitted(reference, Proximity(bound_metric(metric, reference), beta), exclusions)
