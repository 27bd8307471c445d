"""Estimating y from a curve: the first paper's estimator, Nadaraya and Watson's, and ``fit``."""

from typing import Any, Literal

import xarray as xr

from fxr._auto import Auto
from fxr._labels.fitted import Fitted
from fxr._labels.options import require_one_of
from fxr._labels.reference import Reference
from fxr._labels.roles import Curves, Dims
from fxr._labels.spans import Exclusions
from fxr._numeric.cells import MOST_KEPT
from fxr._numeric.kernels import Kernel
from fxr._options import Betas, Counts, Exclude, Metrics, Numbers, Response, reach_of
from fxr._recipes import KernelRegression, LocalLinear, Recipe
from fxr.model import Model

RECIPES: dict[str, type[Recipe]] = {recipe.name: recipe for recipe in (Auto, LocalLinear, KernelRegression)}


def knn_local_linear(
    curves: Curves,
    y: Response,
    at: Curves | None = None,
    *,
    k: Counts = "auto",
    metric: Metrics = "auto",
    beta: Betas = "auto",
    ridge: Numbers = 0,
    kernel: Kernel = "epanechnikov",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""Estimate y by a weighted line through the k nearest curves (Attouch, Laksaci and Rfaaa, 2017).

    With :math:`H` the distance from :math:`x` to its k-th nearest curve, :math:`K_i = K(d(x, X_i) / H)` and
    :math:`b_i = \beta(X_i, x)`,

    .. math:: \hat r(x) = \frac{\sum_{ij} b_i (b_i - b_j) K_i K_j Y_j}{\sum_{ij} b_i (b_i - b_j) K_i K_j}.

    One value of an option is obeyed. From a list, leave-one-out error picks one, for each response and cell.

    Parameters
    ----------
    curves : DataArray or Dataset
        The training curves.
    y : DataArray or str
        Their responses, matched by label. Further dimensions index more responses.
    at : DataArray or Dataset, optional
        New curves. By default each training curve is estimated with itself left out.
    k : int, list of int or "auto"
        ``"auto"`` starts at 5 and widens while the best is near the largest tried, up to 2,000.
    metric : Metric, list of Metric or "auto"
        From :mod:`fxr.metrics`. ``"auto"`` is L2 and derivatives 1 and 2.
    beta : Beta, callable, list of those, or "auto"
        From :mod:`fxr.beta`. ``"auto"`` is ``pca(1)`` and ``pls(1)``.
    ridge : float or list of float
        Shrinks the slopes: this multiple of the trace of their local covariance is added to its diagonal.
    kernel : str or callable
        ``"uniform"``, ``"triangular"``, ``"epanechnikov"``, ``"biweight"``, ``"tricube"``, or a function of
        an array of values in [0, 1].
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    DataArray
        The estimates, in y's units, with the settings as attributes.

    See Also
    --------
    fit : The same as a model, with its slopes and left-out errors; and a more accurate default.

    Examples
    --------
    >>> level = xr.DataArray([0.0, 1.0, 2.0, 3.0], dims="sample")
    >>> X = level * xr.DataArray([1.0, 1.0], coords={"t": [0, 1]})
    >>> X.fda.knn_local_linear(10 * level, at=X[3] + 1, k=4, metric=fxr.metrics.L2()).round(9).item()
    40.0
    """
    recipe = LocalLinear(k, metric, beta, ridge, kernel)
    return _estimate(recipe, Reference(curves, y, dim, sample_dim), at, exclude)


def kernel_regression(
    curves: Curves,
    y: Response,
    at: Curves | None = None,
    *,
    k: Counts = "auto",
    bandwidth: Numbers | None = None,
    metric: Metrics = "auto",
    kernel: Kernel = "epanechnikov",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""Estimate y by the weighted mean of nearby curves' responses (Ferraty and Vieu, 2006, section 5.4).

    .. math:: \hat r(x) = \frac{\sum_i K(d(x, X_i) / h) \, Y_i}{\sum_i K(d(x, X_i) / h)}

    Parameters
    ----------
    curves, y, at, k
        As for :func:`knn_local_linear`. :math:`h` is the distance to the k-th nearest curve.
    bandwidth : float or list of float, optional
        Instead, :math:`h` itself. It needs one stated metric, and a query whose ball is empty gives NaN.
    metric, kernel, exclude, dim, sample_dim
        As for :func:`knn_local_linear`.

    Returns
    -------
    DataArray
        The estimates, in y's units, with the settings as attributes.

    Examples
    --------
    >>> level = xr.DataArray([0.0, 1.0, 2.0, 3.0], dims="sample")
    >>> X = level * xr.DataArray([1.0, 1.0], coords={"t": [0, 1]})
    >>> X.fda.kernel_regression(10 * level, at=X[3], k=2, kernel="uniform", metric=fxr.metrics.L2()).item()
    25.0
    """
    recipe = KernelRegression(k, metric, kernel=kernel, bandwidth=bandwidth)
    return _estimate(recipe, Reference(curves, y, dim, sample_dim), at, exclude)


def fit(
    curves: Curves,
    y: Response,
    method: Literal["auto", "local_linear", "kernel"] = "auto",
    *,
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
    **options: Any,
) -> Model:
    """Fit a model of y given a curve, to be asked many times or saved.

    The default is a weighted average of Gaussian processes (Rasmussen and Williams, 2006) and local linear
    fits, each on the principal scores of the curves or of a derivative, with or without SNV. Left-out error
    sets the weights. Every model's distribution is its estimate plus its left-out errors, scaled to how hard
    the query is.

    Parameters
    ----------
    curves : DataArray or Dataset
        The training curves.
    y : DataArray or str
        Their responses, matched by label. Further dimensions index more responses.
    method : {"auto", "local_linear", "kernel"}
        ``"local_linear"`` is :func:`knn_local_linear` and ``"kernel"`` is :func:`kernel_regression`.
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`. The model keeps them.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.
    **options
        ``k``, ``metric``, ``beta``, ``ridge``, ``kernel`` and ``bandwidth``, as for those functions. The
        default model takes only ``metric``, the Euclidean semi-metrics to blend, and ``k``, which makes it
        a blend of local fits to that many neighbours.

    Returns
    -------
    Model
        With its choices made.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> model = meat.absorbance[:172].fda.fit(meat.fat[:172])
    >>> model.interval(meat.absorbance[172:], coverage=0.9).lower.shape
    (43,)
    >>> model = meat.absorbance.fda.fit(meat.fat, method="kernel", k=[3, 30], metric=fxr.metrics.L2())
    >>> model.cv.weight.values
    array([1., 0.])
    """
    require_one_of(method, "method", RECIPES)
    recipe, reference = RECIPES[method].of(options), Reference(curves, y, dim, sample_dim, own=True)
    fitted = _unfitted(recipe, reference, exclude)
    # With nothing to choose, the work is worth doing now only if it can be kept.
    if fitted.method.chooses or (not reference.is_chunked and reference.cells.size <= MOST_KEPT):
        fitted.learn()
    return Model(recipe, fitted)


def _unfitted(recipe: Recipe, reference: Reference, exclude: Exclude) -> Fitted:
    reference.require_y()
    return Fitted(reference, recipe.method(reference), Exclusions.of(reference, exclude, windows=True))


def _estimate(recipe: LocalLinear, reference: Reference, at: Curves | None, exclude: Exclude) -> xr.DataArray:
    reach_of(recipe.k, recipe.bandwidth, reference, leaving_out=at is None)
    reference.check_queries(at)
    return Model(recipe, _unfitted(recipe, reference, exclude).choose()).predict(at)
