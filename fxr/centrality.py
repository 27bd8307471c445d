"""How central each curve is among the others, and which lie far out."""

from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from fxr._labels.fitted import Answer, Fitted
from fxr._labels.grid import at_present_points
from fxr._labels.options import numbers, require_one_of
from fxr._labels.reference import Reference
from fxr._labels.results import described, title
from fxr._labels.roles import Curves, Dims
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Question
from fxr._numeric.depth import DEPTHS, Ranking
from fxr._numeric.notes import TooFewCurves
from fxr._numeric.training import Training
from fxr._options import bound
from fxr.metrics import L2


def depth(
    curves: Curves,
    at: Curves | None = None,
    *,
    method: Literal["modified_band", "fraiman_muniz"] = "modified_band",
    weight: Any = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""How central each curve is among the curves. The deepest one is their median.

    With :math:`b(t)` of the :math:`n` curves strictly below :math:`x(t)` and :math:`a(t)` strictly above,
    the depth is the mean over the argument, by the trapezoid rule, of

    - ``"modified_band"``: :math:`1 - [\binom{b}{2} + \binom{a}{2}] / \binom{n}{2}`, the share of pairs of
      curves whose band holds :math:`x(t)` (López-Pintado and Romo, 2009);
    - ``"fraiman_muniz"``: :math:`1 - |1/2 - F_t(x(t))|` with :math:`F_t = (n - a) / n` (Fraiman and Muniz,
      2001).

    Ties are counted exactly, and the work is one sort for each point.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves to rank among. The variables of a Dataset count equally.
    at : DataArray or Dataset, optional
        The curves to rank. By default, each of the curves, which stays one of the :math:`n`.
    method : {"modified_band", "fraiman_muniz"}
        Prefer the first where many values tie, as rain does at 0: :math:`F_t` puts them all at the top of
        their tie.
    weight : DataArray, array, callable or dict, optional
        How much each point counts, as for :class:`fxr.metrics.L2`.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent sets of curves.

    Returns
    -------
    DataArray
        One number a curve, at most 1. It is lazy if either input is chunked.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [1, 1], [2, 2], [3, 3], [9, 9]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.depth(dim="t").values
    array([0.4, 0.7, 0.8, 0.7, 0.4])
    """
    require_one_of(method, "method", DEPTHS)
    question = Question("depth", {"values": np.array(np.nan)}, (method,))
    answer = _ask(Reference(curves, None, dim, sample_dim), at, weight, question)
    attrs = described(f"depth of {title(curves, 'the curve')}", "1", method=method)
    return answer.label("values", "depth", attrs)


def outliers(
    curves: Curves,
    at: Curves | None = None,
    *,
    method: Literal["boxplot", "outliergram"] = "boxplot",
    factor: float = 1.5,
    weight: Any = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""Which curves lie far from the rest, in size or in shape.

    - ``"boxplot"`` (Sun and Genton, 2011) takes the envelope :math:`[l(t), u(t)]` of the deeper half of the
      curves by modified band depth. It flags a curve that anywhere leaves
      :math:`[l - c (u - l), u + c (u - l)]`.
    - ``"outliergram"`` (Arribas-Gil and Romo, 2014) finds odd shapes inside that range. It flags a curve
      whose rank has a variance over the argument above :math:`Q_3 + c (Q_3 - Q_1)` of the curves' own. That
      variance is the curve's distance below the outliergram's parabola, up to a constant factor.

    Parameters
    ----------
    curves : DataArray or Dataset
        The curves that set the limits.
    at : DataArray or Dataset, optional
        The curves to check. By default, the curves themselves.
    method : {"boxplot", "outliergram"}
        For both kinds of outlier, join two results with ``|``.
    factor : float
        :math:`c`. A larger one flags fewer curves.
    weight, dim, sample_dim
        As for :func:`depth`. Points of weight 0 are not checked.

    Returns
    -------
    DataArray
        True for an outlier. A missing curve is False. It is lazy if either input is chunked.

    Examples
    --------
    >>> X = xr.DataArray([[0, 0], [1, 1], [2, 2], [3, 3], [9, 9]], dims=("sample", "t"), coords={"t": [0, 1]})
    >>> X.fda.outliers(dim="t").values
    array([False, False, False, False,  True])
    """
    require_one_of(method, "method", ["boxplot", "outliergram"])
    if numbers(factor, "factor", 0, np.finfo(float).max).ndim:
        raise ValueError(f"factor={factor!r} must be one number.")
    question = Question(method, {"values": np.array(False)}, (float(factor),))
    answer = _ask(Reference(curves, None, dim, sample_dim), at, weight, question)
    attrs = described(f"outlier in {title(curves, 'the curves')}", None, method=method, factor=float(factor))
    return answer.label("values", "outlier", attrs)


def _ask(reference: Reference, at: Curves | None, weight: Any, question: Question) -> Answer:
    (metric,) = bound(reference, [L2(weight)])
    return Fitted(reference, Ranking(partial(_shares, metric.weight))).ask(at, question)


def _shares(weight: Array | None, training: Training) -> Array:
    """Each point's part in a mean over the argument. Every variable's argument has length 1."""
    domain = training.domain
    variables = np.split(domain.weights, domain.edges[1:-1])
    shares = np.concatenate([part / (part.sum() or 1) for part in variables])
    if weight is not None:
        shares *= at_present_points(weight, domain, "weight")
    if not shares.any():
        raise TooFewCurves("weight is 0 wherever the curves have values. Make it positive at some of them.")
    return shares / shares.sum()
