"""A few numbers for each curve: principal components and partial least squares, there and back."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.components import COMPONENT, Stored, component_table, component_tail, projections
from fxr._labels.fitted import Fitted, Tail
from fxr._labels.layout import Axis, match_labels
from fxr._labels.options import whole_number
from fxr._labels.reference import Reference, required
from fxr._labels.results import Labelled, dataset_of, described, plain_coords
from fxr._labels.roles import Curves, Dims
from fxr._numeric.cells import Question
from fxr._numeric.curvewise import Curvewise
from fxr._numeric.decomposition import Decomposition, Preparation, stored_scores
from fxr._options import Response, bound_metric, one_metric
from fxr.metrics import L2, SNV, Derivative, Metric

DEFAULT_COUNT = 5


def fpca(
    curves: Curves,
    n: int | None = None,
    *,
    at: Curves | None = None,
    metric: Metric = L2(),
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.Dataset:
    r"""Functional principal components: the shapes in which the curves vary most.

    The components solve :math:`\int c(s, t) v_j(t) dt = \lambda_j v_j(s)` with :math:`\int v_j^2 = 1`, for
    the sample covariance :math:`c`. The scores are :math:`\int (x - \bar x) v_j` (Ramsay and Silverman,
    2005, chapter 8). Each component's largest value is positive; past the rank of the curves they are 0.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves. A Dataset's variables are put on one scale, and share their scores. Chunked curves are
        read at once for the components, and their scores are lazy.
    n : int, optional
        How many components. By default 5, or as many as the curves allow.
    at : DataArray or Dataset, optional
        The curves to score. By default, the curves themselves.
    metric : Metric
        ``L2``, ``Derivative``, or ``SNV`` of either. The result remembers it. The mean and the components
        are of the curves as it sees them: of their derivatives, say.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    Dataset
        Along ``component``, numbered from 1: ``scores``, ``components``, ``variance`` (of the scores, with
        ddof 1) and ``variance_ratio``. Also ``mean``, to be read as ``result["mean"]``, and ``projection``,
        which :func:`transform` uses. For a Dataset, variable ``v`` has ``v_components``, ``v_mean`` and
        ``v_projection``.

    Examples
    --------
    >>> X = xr.DataArray([[1, 1], [2, 2], [3, 3]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.fpca(1, dim="t").scores.values.ravel().round(9)
    array([-1.,  0.,  1.])
    """
    return _decomposed(Reference(curves, None, dim, sample_dim), n, at, metric)


def fpls(
    curves: Curves,
    y: Response,
    n: int | None = None,
    *,
    at: Curves | None = None,
    metric: Metric = L2(),
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.Dataset:
    r"""Functional partial least squares: the shapes in which the curves vary with y.

    Each score is :math:`\int w_j r_j`, where :math:`r_j` is what the earlier scores leave unexplained of the
    centred curve, and :math:`w_j \propto \operatorname{cov}(r_j, y)` has unit norm (Preda and Saporta, 2005).
    The training curves' scores have seen their own y, so they overstate how well it can be predicted.

    Parameters
    ----------
    curves, n, at, metric, dim, sample_dim
        As for :func:`fpca`.
    y : DataArray or str
        The responses, matched by label. Along further dimensions, each has its own components.

    Returns
    -------
    Dataset
        As from :func:`fpca`, with the loadings as ``components``. Also ``y_mean``, ``y_loadings`` and
        ``y_variance_ratio``: the PLS estimate of y is ``y_mean`` plus the scores times ``y_loadings``.

    Examples
    --------
    >>> X = xr.DataArray([[1, 1], [2, 2], [3, 3]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> pls = X.fda.fpls(xr.DataArray([30, 20, 10], dims="sample"), 1)
    >>> (pls.y_mean + pls.scores @ pls.y_loadings).values.round(9)
    array([30., 20., 10.])
    """
    return _decomposed(Reference(curves, required(y), dim, sample_dim), n, at, metric)


def transform(decomposition: xr.Dataset, at: Curves) -> xr.DataArray:
    r"""The scores of new curves: :math:`\sum_t p_j(t) (x(t) - \bar x(t))` for each projection :math:`p_j`.

    Parameters
    ----------
    decomposition : Dataset
        From :func:`fpca` or :func:`fpls`. It may have been saved, or cut to some components or cells.
    at : DataArray or Dataset
        Raw curves on the same grid.

    Returns
    -------
    DataArray
        Over ``at``'s other dimensions and ``component``. It is lazy if ``at`` is chunked.

    Examples
    --------
    >>> X = xr.DataArray([[1, 1], [2, 2], [3, 3]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.fpca(1, dim="t").fda.transform(X[0] + 9).values.round(9)
    array([8.])
    """
    stored = Stored(decomposition)
    preparation = Preparation(*(int(stored.settings[field.name]) for field in fields(Preparation)))
    reference = Reference(stored.as_curves(), None, stored.argument, COMPONENT)
    fitted = Fitted(reference, Curvewise(partial(stored_scores, preparation)))
    scores = _scores(fitted, at, component_tail(stored.table[COMPONENT].values), stored.settings).named(
        "scores"
    )
    return scores if COMPONENT in decomposition.dims else scores.squeeze(COMPONENT)


def inverse_transform(decomposition: xr.Dataset, scores: xr.DataArray | None = None) -> Curves:
    r"""The curves that scores stand for: :math:`\bar x(t) + \sum_j s_j v_j(t)`.

    Parameters
    ----------
    decomposition : Dataset
        As for :func:`transform`.
    scores : DataArray, optional
        Along ``component``, matched by label; components left out count as 0. By default, its own scores.

    Returns
    -------
    DataArray or Dataset
        Curves as the decomposition's metric sees them. They are lazy if the scores are chunked.

    Examples
    --------
    >>> X = xr.DataArray([[1, 1], [2, 2], [3, 3]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.fpca(1, dim="t").fda.inverse_transform(xr.DataArray([8], dims="component")).values.round(9)
    array([10., 10.])
    """
    stored = Stored(decomposition)
    given = decomposition.get("scores") if scores is None else scores
    if not isinstance(given, xr.DataArray) or COMPONENT not in (*given.dims, *given.coords):
        raise TypeError(
            f"scores must be a DataArray along {COMPONENT!r}, as transform gives. Label an array with "
            f"xarray.DataArray(scores, dims=[..., {COMPONENT!r}])."
        )
    given = given if COMPONENT in given.dims else given.expand_dims(COMPONENT)
    table = _matching(stored.table, given, (*stored.cells, COMPONENT))
    coords = plain_coords(table, table.dims) | plain_coords(given, given.dims)
    curves = {}
    for prefix, name in stored.names.items():
        mean, components = table.variables[f"{prefix}mean"], table.variables[f"{prefix}components"]
        curve = xr.dot(given.variable, components, dim=COMPONENT, optimize=True) + mean
        own = {key: c for key, c in coords.items() if c.dims or key != COMPONENT}
        own = {key: c for key, c in own.items() if set(c.dims) <= set(curve.dims) and key != name}
        long_name = str(mean.attrs.get("long_name", "curve")).removeprefix("mean of ")
        attrs = described(f"{long_name} from its scores", mean.attrs.get("units"))
        curves[name] = xr.DataArray(curve.data, own, curve.dims, name, attrs)
    return xr.Dataset(curves) if stored.is_joint else next(iter(curves.values()))


def _decomposed(reference: Reference, n: int | None, at: Curves | None, metric: Metric) -> xr.Dataset:
    preparation = _preparation(one_metric(metric, reference))
    curves, points = reference.values.shape[1:]
    count = max(1, min(DEFAULT_COUNT, curves - 1, points)) if n is None else whole_number(n, "n")
    if count > (most := min(curves, points)):
        raise ValueError(f"n={n} is more than {curves} curves of {points} points allow. Use {most} or fewer.")
    reference.check_queries(at)
    method = Decomposition(bound_metric(metric, reference), preparation, count, reference.y is not None)
    # Lazy scores may never be computed, and so cannot be left to give the warnings.
    fitted = Fitted(reference, method).learn(warn=reference.is_chunked or at is not None)
    tail = component_tail(np.arange(1, count + 1))
    table = component_table(fitted, tail, preparation, repr(metric))
    settings, *_ = projections({key: part.variable for key, part in table.items()}).values()
    scores = _scores(fitted, at, tail, settings)
    if at is not None:
        asked = scores.named("scores")
        matched = _matching(dataset_of(table), asked, reference.cells.dims)
        matched = matched.drop_vars([name for name in matched.coords if name in (*asked.coords, *asked.dims)])
        table = {key: Labelled.of(array) for key, array in matched.items()}
    return dataset_of({"scores": scores, **table}, {"metric": repr(metric)})


def _preparation(metric: Metric) -> Preparation:
    if isinstance(metric, SNV):
        return replace(_preparation(metric.metric), snv=1)
    if isinstance(metric, Derivative):
        return Preparation(0, metric.order, metric.window or 0)
    if isinstance(metric, L2):
        return Preparation()
    raise ValueError(f"{metric!r} has no components that are curves. Use L2, Derivative, or SNV of either.")


def _scores(fitted: Fitted, at: Curves | None, tail: Tail, settings: dict[Any, Any]) -> Labelled:
    blanks = {"values": np.full(tail.sizes[COMPONENT], np.nan)}
    answer = fitted.ask(at, Question("values", blanks, scans=False))
    attrs = described("score", settings.get("score_units"), metric=settings["metric"])
    return answer.part("values", attrs, tail)


def _matching(table: xr.Dataset, scores: xr.DataArray, dims: tuple[Any, ...]) -> xr.Dataset:
    """The part of ``table`` that the scores speak of, in their order."""
    for dim in dims:
        single = dim not in scores.dims
        if not single or (dim in scores.coords and dim in table.indexes):
            wanted = Axis.of(scores[dim].expand_dims(dim) if single else scores, (dim,))
            places = match_labels(wanted, Axis.of(table, (dim,)), dim, ("the scores", "the components"))
            places = np.arange(table.sizes[dim]) if places is None else places
            table = table.isel({dim: places[0] if single else places})
    return table
