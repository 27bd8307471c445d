"""From what users write for ``metric``, ``beta``, ``k`` and ``bandwidth`` to lists of candidates."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import xarray as xr

from fxr import beta as betas
from fxr._labels.options import finite_sizes, whole_number
from fxr._labels.reference import Reference
from fxr._labels.spans import Rule
from fxr._numeric.arrays import Array
from fxr._numeric.ball import Reach
from fxr._numeric.selection import AUTO_K, require_curves
from fxr.metrics import L2, Derivative, Metric

Auto: TypeAlias = Literal["auto"]
Response: TypeAlias = xr.DataArray | str
Metrics: TypeAlias = Metric | Sequence[Metric] | Auto
OneBeta: TypeAlias = betas.Beta | Callable[[Array, Array], float]
Betas: TypeAlias = OneBeta | Sequence[OneBeta] | Auto
Counts: TypeAlias = int | Sequence[int] | Array | Auto
Numbers: TypeAlias = float | Sequence[float] | Array | xr.DataArray
Exclude: TypeAlias = Rule | Sequence[Rule] | None


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _listed(value: Any, name: str) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values:
        raise ValueError(f"{name}=[] leaves nothing to choose from. Give one or more, or 'auto'.")
    return values


def one_metric(metric: Any, reference: Reference) -> Metric:
    if not isinstance(metric, Metric):
        raise TypeError(f"metric={metric!r} is not one semi-metric. Use one from fxr.metrics, such as L2().")
    if metric._supervised and reference.y is None:
        raise ValueError(f"{metric!r} is learnt from a response. Pass it as y=.")
    return metric


def metric_list(metric: Metrics, reference: Reference) -> tuple[Metric, ...]:
    if not is_auto(metric):
        return tuple(one_metric(one, reference) for one in _listed(metric, "metric"))
    grid = reference.grid
    points = 0 if grid.domain.is_field else min(coordinate.size for coordinate in grid.coordinates.values())
    return (L2(), *(Derivative(order) for order in (1, 2) if order < points))


def one_beta(beta: Any, reference: Reference) -> betas.Beta:
    if not isinstance(beta, betas.Beta) and (not callable(beta) or isinstance(beta, type)):
        raise TypeError(
            f"beta={beta!r} is not one from fxr.beta, such as pca(1), or a function of two curves."
        )
    if getattr(beta, "_supervised", False) and reference.y is None:
        raise ValueError(f"{beta!r} is learnt from a response. Pass it as y=.")
    return beta if isinstance(beta, betas.Beta) else betas.function(beta)


def beta_list(beta: Betas, reference: Reference) -> tuple[betas.Beta, ...]:
    if is_auto(beta):
        return betas.pca(1), betas.pls(1)
    return tuple(one_beta(one, reference) for one in _listed(beta, "beta"))


def reach_of(k: Counts | None, bandwidth: Numbers | None, reference: Reference, leaving_out: bool) -> Reach:
    """The sizes of ball to try. With neither option given, k is ``"auto"``."""
    n = reference.samples.size
    if bandwidth is not None:
        if k is not None and not is_auto(k):
            raise ValueError(f"k={k!r} and bandwidth={bandwidth!r} both set the size of the ball. Give one.")
        return Reach(finite_sizes(bandwidth, "bandwidth"), by_count=False)
    if k is None or is_auto(k):
        return Reach(np.unique(np.minimum(AUTO_K, max(1, n - 1))))
    if not np.size(k):
        raise ValueError(f"k={k!r} leaves nothing to choose from. Give one or more, or 'auto'.")
    ks = np.unique([whole_number(one, "k") for one in np.ravel(k).tolist()])
    require_curves(ks[-1], n, leaving_out or len(ks) > 1)
    return Reach(ks)


def require_one_metric(metrics: tuple[Metric, ...], stated: Metrics, bandwidth: Any) -> None:
    if is_auto(stated) or len(metrics) > 1:
        raise ValueError(
            f"bandwidth={bandwidth!r} is a distance, so it needs one stated metric. "
            "Pass metric=fxr.metrics.L2(), for one, or use k."
        )


def widens(k: Counts | None, reach: Reach) -> bool:
    """Whether the sizes are those of ``k="auto"``, to be tried only as far as they help."""
    return reach.by_count and (k is None or is_auto(k))


def bound(reference: Reference, descriptions: Sequence[Any]) -> tuple[Any, ...]:
    """Metrics or betas, with their labelled functions laid on the reference's grid."""
    return tuple(description._on(reference.grid) for description in descriptions)


def bound_metric(metric: Any, reference: Reference) -> Metric:
    return bound(reference, [one_metric(metric, reference)])[0]


def distance_units(metric: Metric, reference: Reference) -> str | None:
    return reference.units(metric._powers())
