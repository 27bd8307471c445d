"""Questions about a conditional distribution, and the labels of their answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Answer, Fitted, Tail
from fxr._labels.options import numbers
from fxr._labels.reference import Reference
from fxr._labels.results import dataset_of, described, title, units_product
from fxr._labels.roles import Curves
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Question
from fxr._numeric.points import Points, Summary


def about_y(reference: Reference, what: str, power: int = 1, **settings: Any) -> dict[str, Any]:
    """Attributes for a quantity in y's units to some power. ``what`` has a place for y's name."""
    y = reference.require_y()
    units = y.attrs.get("units")
    units = units if power == 1 else units_product((units, power))
    return described(what.replace("{}", title(y, "y")), units, **settings)


def thresholds_of(reference: Reference, threshold: Any) -> tuple[Array, Tail]:
    """The values to compare y with, and their dimension. By default, 101 across the range of y."""
    if threshold is None:
        y = reference.require_y()
        known = y.where(np.isfinite(y))
        threshold = np.unique(np.linspace(float(known.min()), float(known.max()), 101))
    values = numbers(threshold, "threshold")
    tail = Tail.along("threshold", values, about_y(reference, "threshold of {}"))
    return reference.thresholds(values).ravel(), tail


def about_cdf(reference: Reference, **settings: Any) -> dict[str, Any]:
    return about_y(reference, "probability that {} is at most the threshold", 0, **settings)


def cdf(fitted: Fitted, at: Curves | None, threshold: Any, settings: dict[str, Any]) -> xr.DataArray:
    values, tail = thresholds_of(fitted.reference, threshold)
    answer = _ask(fitted, at, partial(Points.cdf, thresholds=values), len(values), thresholds=values)
    return answer.label("summary", "cdf", about_cdf(fitted.reference, **settings), tail)


def density(fitted: Fitted, at: Curves | None, threshold: Any, settings: dict[str, Any]) -> xr.DataArray:
    values, tail = thresholds_of(fitted.reference, threshold)
    answer = _ask(fitted, at, partial(Points.density, at=values), len(values))
    attrs = about_y(fitted.reference, "conditional density of {}", -1, **settings)
    return answer.label("summary", "density", attrs, tail)


def quantile(fitted: Fitted, at: Curves | None, q: Any, settings: dict[str, Any]) -> xr.DataArray:
    levels = numbers(q, "q", 0, 1).astype(float)
    answer = _ask(fitted, at, partial(Points.quantile, q=levels.ravel()), levels.size)
    attrs = about_y(fitted.reference, "conditional quantile of {}", **settings)
    name = f"{name_of_y(fitted.reference)}_quantile"
    return answer.label("summary", name, attrs, Tail.along("quantile", levels, {}))


def mode(fitted: Fitted, at: Curves | None, settings: dict[str, Any]) -> xr.DataArray:
    attrs = about_y(fitted.reference, "conditional mode of {}", **settings)
    return _ask(fitted, at, Points.mode).label("summary", f"{name_of_y(fitted.reference)}_mode", attrs)


def interval(fitted: Fitted, at: Curves | None, coverage: float, settings: dict[str, Any]) -> xr.Dataset:
    if numbers(coverage, "coverage", 0, 1).ndim:
        raise ValueError(f"coverage={coverage!r} must be one number. For several levels use .quantile.")
    answer, ends = _ask(fitted, at, partial(Points.interval, coverage=coverage), 2), {}
    for side, name in enumerate(["lower", "upper"]):
        attrs = about_y(fitted.reference, f"{name} end of the {100 * coverage:g}% interval for {{}}")
        ends[name] = answer.part("summary", attrs, data=answer.arrays["summary"][..., side])
    return dataset_of(ends, {"coverage": coverage, **settings})


def name_of_y(reference: Reference) -> Any:
    name = reference.require_y().name
    return "y" if name is None else name


def _ask(
    fitted: Fitted,
    at: Curves | None,
    summary: Callable[[Points], Array],
    *size: int,
    thresholds: Array | None = None,
) -> Answer:
    question = Question("summarise", {"summary": np.full(size, np.nan)}, (Summary(summary, thresholds),))
    return fitted.ask(at, question)
