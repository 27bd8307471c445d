"""The conditional distribution of y given a curve (Chagny and Roche, 2014)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from fxr import beta as betas
from fxr._labels import summaries
from fxr._labels.description import Description
from fxr._labels.fitted import Fitted, Tail
from fxr._labels.options import finite_sizes, numbers
from fxr._labels.reference import Reference
from fxr._labels.results import dataset_of, described
from fxr._labels.roles import Curves, Dims
from fxr._labels.spans import Exclusions
from fxr._numeric.cells import Question
from fxr._numeric.distribution import Distribution
from fxr._numeric.kernels import Kernel, checked_kernel
from fxr._numeric.lepski import Lepski
from fxr._options import (
    Counts,
    Exclude,
    Metrics,
    Numbers,
    Response,
    bound,
    distance_units,
    metric_list,
    reach_of,
    require_one_metric,
    widens,
)
from fxr._settings import shared_settings


@dataclass(frozen=True, repr=False)
class GoldenshlugerLepski(Description):
    r"""Choose a bandwidth for each query, by minimising :math:`A(h) + V(h)` (Chagny and Roche, 2014).

    .. math::

        V(h) = \kappa \frac{\ln n}{n \hat\varphi(h)}, \qquad
        A(h) = \max_{h'} \left( \|\hat F_{h'} - \hat F_{\max(h, h')}\|^2 - V(h') \right)_+

    Ties take the largest bandwidth. ``bandwidth="gl"`` is this class's defaults.

    Parameters
    ----------
    kappa : float, optional
        Used as written, in the units of y. By default each query sets its own from the spread of its
        neighbours' y, so that no unit matters.
    candidates : list of float, optional
        Bandwidths, which need one stated metric. By default, the query's distances to its k-th nearest
        curve for 20 geometric k from :math:`\sqrt n / 2` to :math:`\min(n, 2000)`.
    y_range : (float, float), optional
        Where the squared norm is integrated. By default, over the range of y.
    ball : {"local", "origin"}
        :math:`\hat\varphi(h)` is the share of curves within :math:`h` of the query, or, as in the paper,
        of the zero curve.

    Examples
    --------
    >>> GoldenshlugerLepski(kappa=1, ball="origin")
    GoldenshlugerLepski(kappa=1, ball='origin')
    """

    kappa: float | None = None
    candidates: Numbers | None = None
    y_range: tuple[float, float] | None = None
    ball: Literal["local", "origin"] = "local"

    def __post_init__(self) -> None:
        self._numeric()

    def _numeric(self) -> Lepski:
        if self.ball not in ("local", "origin"):
            raise ValueError(f"ball={self.ball!r} is unknown. Use 'local' or 'origin'.")
        ends = None if self.y_range is None else numbers(self.y_range, "y_range")
        if ends is not None and (ends.shape != (2,) or ends[0] >= ends[1]):
            raise ValueError(f"y_range={self.y_range!r} must be two numbers, the lower first.")
        kappa = None if self.kappa is None else float(finite_sizes(self.kappa, "kappa").item())
        bandwidths = None if self.candidates is None else finite_sizes(self.candidates, "candidates")
        return Lepski(kappa, bandwidths, None if ends is None else (ends[0], ends[1]), self.ball == "origin")


Selection = GoldenshlugerLepski | Literal["gl"]


def cond_cdf(
    curves: Curves,
    y: Response,
    at: Curves | None = None,
    *,
    threshold: Numbers | None = None,
    bandwidth: Numbers | Selection = "gl",
    k: Counts | None = None,
    metric: Metrics = "auto",
    kernel: Kernel = "uniform",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""The probability that y is at or below each threshold, given a curve (Chagny and Roche, 2014).

    .. math:: \hat F_h(y \mid x) = \frac{\sum_i K(d(x, X_i) / h) \, 1\{Y_i \le y\}}{\sum_i K(d(x, X_i) / h)}

    Lists of ``bandwidth``, ``k`` or ``metric`` are chosen from by left-out CRPS.

    Parameters
    ----------
    curves : DataArray or Dataset
        The training curves.
    y : DataArray or str
        Their responses, matched by label. Further dimensions index more responses.
    at : DataArray or Dataset, optional
        New curves. By default each training curve is estimated with itself left out.
    threshold : float or list of float, optional
        By default, 101 values across the range of y.
    bandwidth : "gl", GoldenshlugerLepski, float or list of float
        A rule that chooses :math:`h` for each query, or :math:`h` itself, which needs one stated metric.
    k : int, list of int or "auto", optional
        Instead, let :math:`h` be the distance to the k-th nearest curve.
    metric : Metric, list of Metric or "auto"
        From :mod:`fxr.metrics`. ``"auto"`` is L2 and derivatives 1 and 2.
    kernel : str or callable
        As for :func:`knn_local_linear`. Only the uniform kernel meets the paper's condition.
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`.
    dim, sample_dim : str or list of str, optional
        The curves' argument, and the dimensions that count them. Others index independent models.

    Returns
    -------
    DataArray
        Over the queries and ``threshold``. A query whose ball is empty gives NaN, with a warning.

    Examples
    --------
    >>> y = xr.DataArray([1.0, 2.0, 3.0, 4.0, 50.0], dims="sample")
    >>> X = y * xr.DataArray([1.0, 1.0], coords={"t": [0, 1]})
    >>> X.fda.cond_cdf(y, at=X[0], threshold=[1, 3], k=4).values
    array([0.25, 0.75])
    """
    fitted, settings = _fit(Reference(curves, y, dim, sample_dim), at, bandwidth, k, metric, kernel, exclude)
    return summaries.cdf(fitted, at, threshold, settings)


def cond_quantile(
    curves: Curves,
    y: Response,
    at: Curves | None = None,
    *,
    q: Numbers,
    bandwidth: Numbers | Selection = "gl",
    k: Counts | None = None,
    metric: Metrics = "auto",
    kernel: Kernel = "uniform",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.DataArray:
    r"""Invert :func:`cond_cdf`: the smallest y of positive weight with :math:`\hat F_h(y \mid x) \ge q`.

    Parameters
    ----------
    curves, y, at
        As for :func:`cond_cdf`.
    q : float or list of float
        From 0 to 1.
    bandwidth, k, metric, kernel, exclude, dim, sample_dim
        As for :func:`cond_cdf`.

    Returns
    -------
    DataArray
        Over the queries and ``quantile``, in y's units.

    Examples
    --------
    >>> y = xr.DataArray([1.0, 2.0, 3.0, 4.0, 50.0], dims="sample")
    >>> X = y * xr.DataArray([1.0, 1.0], coords={"t": [0, 1]})
    >>> X.fda.cond_quantile(y, at=X[0], q=[0.5, 1], k=4).values
    array([2., 4.])
    """
    fitted, settings = _fit(Reference(curves, y, dim, sample_dim), at, bandwidth, k, metric, kernel, exclude)
    return summaries.quantile(fitted, at, q, settings)


def cond_cdf_path(
    curves: Curves,
    y: Response,
    at: Curves | None = None,
    *,
    threshold: Numbers | None = None,
    bandwidth: Selection = "gl",
    metric: Metrics = "auto",
    kernel: Kernel = "uniform",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.Dataset:
    """Every candidate that :class:`GoldenshlugerLepski` weighs for each query, with its A(h) and V(h).

    Parameters
    ----------
    curves, y, at, threshold
        As for :func:`cond_cdf`.
    bandwidth : "gl" or GoldenshlugerLepski
        The rule.
    metric, kernel, exclude, dim, sample_dim
        As for :func:`cond_cdf`.

    Returns
    -------
    Dataset
        Along ``candidate``: ``bandwidth``, ``cdf``, ``bias`` (A), ``variance`` (V) and ``selected``, which
        is true once. A bandwidth whose ball is empty is no candidate, and has NaN.

    Examples
    --------
    >>> y = xr.DataArray([1.0, 2.0, 3.0, 4.0, 50.0], dims="sample")
    >>> X = y * xr.DataArray([1.0, 1.0], coords={"t": [0, 1]})
    >>> rule = fxr.GoldenshlugerLepski(kappa=1, candidates=[3, 100])
    >>> X.fda.cond_cdf_path(y, at=X[0], bandwidth=rule, metric=fxr.metrics.L2()).selected.values
    array([ True, False])
    """
    reference = Reference(curves, y, dim, sample_dim)
    rule = _rule(bandwidth)
    if rule is None:
        raise ValueError(
            f"bandwidth={bandwidth!r} has no path. Use GoldenshlugerLepski(candidates={bandwidth!r})."
        )
    fitted, settings = _fit(reference, at, bandwidth, None, metric, kernel, exclude)
    values, thresholds = summaries.thresholds_of(reference, threshold)
    width = rule._numeric().width(reference.samples.size)
    blanks = {name: np.full(width, np.nan) for name in ("bandwidth", "bias", "variance")}
    blanks |= {"cdf": np.full((width, len(values)), np.nan), "selected": np.zeros(width, bool)}
    answer, tail = fitted.ask(at, Question("path", blanks, (values,))), Tail({"candidate": width})
    used = [one for one in metric_list(metric, reference) if repr(one) == settings.get("metric")]
    attrs = {
        "bandwidth": described("bandwidth", distance_units(used[0], reference) if used else None),
        "cdf": summaries.about_cdf(reference),
        "bias": summaries.about_y(reference, "bias term A(h)"),
        "variance": summaries.about_y(reference, "variance term V(h)"),
        "selected": described("whether this candidate was chosen", None),
    }
    tails = dict.fromkeys(attrs, tail) | {"cdf": tail + thresholds}
    return dataset_of({name: answer.part(name, attrs[name], tails[name]) for name in attrs}, attrs=settings)


def _rule(bandwidth: Any) -> GoldenshlugerLepski | None:
    if isinstance(bandwidth, str) and bandwidth != "gl":
        raise ValueError(f"bandwidth={bandwidth!r} is unknown. Use 'gl', a GoldenshlugerLepski or a number.")
    rule = GoldenshlugerLepski() if isinstance(bandwidth, str) else bandwidth
    return rule if isinstance(rule, GoldenshlugerLepski) else None


def _fit(
    reference: Reference,
    at: Curves | None,
    bandwidth: Any,
    k: Any,
    metric: Metrics,
    kernel: Kernel,
    exclude: Exclude,
) -> tuple[Fitted, dict[str, Any]]:
    metrics, rule = metric_list(metric, reference), _rule(bandwidth)
    if k is not None and isinstance(bandwidth, str):
        rule = bandwidth = None
    lepski = rule._numeric() if rule and k is None else None
    reach = lepski.reach if lepski else reach_of(k, bandwidth, reference, at is None)
    if not reach.by_count:
        require_one_metric(metrics, metric, bandwidth)
    spaces, widening = bound(reference, metrics), lepski is None and widens(k, reach)
    candidates = Distribution(
        spaces, (betas.none(),), (0.0,), reach, checked_kernel(kernel), widening, lepski
    )
    reference.require_y()
    reference.check_queries(at)
    fitted = Fitted(reference, candidates, Exclusions.of(reference, exclude, windows=True)).choose()
    settings = shared_settings(fitted, metrics)
    if lepski:
        settings.pop("k", None)
        settings["bandwidth"] = repr(rule)
    return fitted, settings
