"""Forecasts from the windows of a series that looked like the latest one."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.layout import Axis, matched
from fxr._labels.options import whole_number
from fxr._labels.reference import split_response
from fxr._labels.report import OneWarning
from fxr._labels.results import plain_coords
from fxr._labels.roles import Curves, Dims, as_names
from fxr._labels.steps import Steps, evenly_chunked, in_order
from fxr._numeric.arrays import Array
from fxr._options import Exclude, Numbers, Response
from fxr.model import extended
from fxr.regression import fit
from fxr.series import windows


def forecast(
    series: Curves,
    y: Response | None = None,
    *,
    dim: str,
    lead: int | Sequence[int],
    window: int,
    start: Any = None,
    q: Numbers | None = None,
    update: int | None = None,
    curve_dim: Dims = None,
    exclude: Exclude = None,
    **options: Any,
) -> xr.DataArray:
    """Forecast y from the latest ``window`` steps of a series, by what followed similar windows.

    This is :func:`windows` and :func:`fit`, with y ``lead`` steps after each window as its response. Windows
    that overlap, their horizon included, are kept out of each other's left-out fits.

    With ``start`` it is a backtest, and a forecast uses nothing dated after its issue time. The settings
    are chosen once, from what was known at the first issue time. A later window joins the archive only
    once y has been observed at all its leads.

    Parameters
    ----------
    series : DataArray or Dataset
        Values at even steps along ``dim``. A Dataset's variables make one curve.
    y : DataArray or str, optional
        What to forecast, not shifted, matched by label. By default, the series itself. A variable named
        here stays part of the curve, since its past is known.
    dim : str
        The dimension of time.
    lead : int or list of int
        How many steps ahead. ``3`` means ``[1, 2, 3]``.
    window : int
        How many steps make a curve.
    start : label, optional
        Issue a forecast at every step from this one on. By default, only at the last.
    q : float or list of float, optional
        Give these quantiles in place of the estimate.
    update : int, optional
        Add the newly observed windows to the archive every so many steps. By default, whenever the
        record has grown by a tenth. ``1`` uses every window as soon as it may, and is the slowest.
    curve_dim : str or list of str, optional
        Further dimensions that belong to the curve: ``"hour"`` after :func:`periods`, or those of a field.
        Any other dimension of the series indexes independent models.
    exclude : rule or list of rules, optional
        From :mod:`fxr.exclude`, on each window's last step.
    **options
        ``method``, ``k``, ``metric`` and the rest, as for :func:`fit`.

    Returns
    -------
    DataArray
        Over (``dim``, ``lead``), by issue time. The coordinate ``valid_time`` is the time forecast.

    Examples
    --------
    >>> cycle = xr.DataArray(np.tile([1.0, 5.0, 2.0], 20), coords={"step": np.arange(60)})
    >>> ahead = forecast(cycle, dim="step", lead=2, window=3, method="kernel", k=3)
    >>> ahead.values.round(9), ahead.valid_time.values
    (array([[1., 5.]]), array([[60, 61]]))
    """
    leads = _leads(lead)
    series, y = _series_and_target(series, y, dim)
    steps = Steps.of(series[dim])
    curves = windows(series, {dim: whole_number(window, "window")}, horizon=int(leads.max()))
    argument = ["lag", *as_names(curve_dim)]
    if window == 1 and len(argument) > 1:  # one period is a curve with derivatives, not a field
        curves, argument = curves.squeeze("lag", drop=True), argument[1:]
    issued = steps.numbers[series.indexes[dim].get_indexer(curves.indexes[dim])]
    responses = _responses(y, curves, dim, steps.positions(issued[:, None] + leads), leads)

    def known_at(position: int) -> tuple[Any, xr.DataArray]:
        past = {dim: slice(np.searchsorted(issued, issued[position] - leads.max(), "right"))}
        return curves.isel(past), responses.isel(past)

    first = _first_issue(curves.indexes[dim], start, series.indexes[dim][-1])
    if known_at(first)[1].sizes[dim] < 2:
        raise ValueError(
            f"At {curves.indexes[dim][first]} there are no past windows of {window} steps with {leads.max()} "
            "more observed after them. Use a later start, or a shorter window or lead."
        )
    parts = []
    with OneWarning():
        chosen = fit(*known_at(first), dim=argument, sample_dim=dim, exclude=exclude, **options)
        for span in _spans(first, len(issued), update):
            # An exclusion rule would not do: principal axes and scales would be learnt from the future.
            model = chosen if span.start == first else extended(chosen, *known_at(span.start), exclude)
            at = curves.isel({dim: span})
            parts.append(model.predict(at) if q is None else model.quantile(at, q=q))

    result = xr.concat(parts, dim, coords="minimal", compat="override", join="exact")
    valid = steps.labels((issued[first:, None] + leads).ravel()).reshape(-1, len(leads))
    result = evenly_chunked(result.drop_vars(["window_start", "window_end"]).transpose(dim, "lead", ...), dim)
    return result.assign_coords(valid_time=((dim, "lead"), valid, {"long_name": "time forecast"}))


def _leads(lead: Any) -> Array:
    if np.ndim(lead) == 0:
        return np.arange(1, whole_number(lead, "lead") + 1)
    if not len(lead):
        raise ValueError(f"lead={lead!r} is empty. Give the steps ahead, as in lead=[1, 3].")
    return np.unique([whole_number(one, "lead") for one in np.ravel(lead).tolist()])


def _series_and_target(series: Any, y: Response | None, dim: Hashable) -> tuple[Any, xr.DataArray]:
    """Both in order of time, step for step."""
    ordered = in_order(series, dim)
    if y is None and isinstance(series, xr.Dataset):
        raise ValueError(f"Say which variable to forecast, with y= one of {list(series.data_vars)}.")
    target = series if y is None else split_response(series, y)[1]
    assert target is not None
    if dim not in target.dims:
        raise ValueError(f"y has the dimensions {list(target.dims)} and lacks {dim!r}. Rename its time.")
    if "lead" in (*series.dims, *target.dims):
        raise ValueError("The data already have a dimension 'lead', which the result needs. Rename it first.")
    target = matched(target, Axis.of(series, (dim,)), ("the series", "y"))
    return ordered, in_order(target.assign_coords({dim: series[dim].variable}), dim)


def _responses(y: xr.DataArray, curves: Curves, dim: Hashable, places: Array, leads: Array) -> xr.DataArray:
    """y at ``places``, which is (window, lead) with -1 where the series has no such step."""
    shifted = [y.variable.isel({dim: np.maximum(p, 0)}).where(xr.Variable([dim], p >= 0)) for p in places.T]
    values = xr.Variable.concat(shifted, "lead")
    coords = plain_coords(y, set(y.dims) - {dim}) | {dim: curves[dim].variable}
    coords["lead"] = xr.Variable("lead", leads, {"long_name": "steps ahead"})
    return xr.DataArray(values.data, coords, values.dims, y.name, y.attrs)


def _first_issue(index: Any, start: Any, end: Any) -> int:
    if start is None:
        if index[-1] != end:
            raise ValueError(
                f"The last window, which ends at {end}, has a hole in its labels. Fill it with interp, or "
                "use a shorter window."
            )
        return len(index) - 1
    start = start.values[()] if isinstance(start, xr.DataArray) else start
    if index.dtype.kind in "iuf" and np.asarray(start).dtype.kind not in "iuf":
        raise TypeError(f"start={start!r} must be a number, like the labels {index[0]} to {index[-1]}.")
    try:
        first = index.slice_indexer(start, None).indices(len(index))[0]
    except (TypeError, ValueError, KeyError) as error:
        raise ValueError(f"start={start!r} is not a label like {index[0]}. Write a date as text.") from error
    if first == len(index):
        raise ValueError(
            f"start={start!r} is after the last window, which ends at {index[-1]}. Start sooner."
        )
    return first


def _spans(first: int, total: int, update: int | None) -> list[slice]:
    """The issue times that share one archive. No edge depends on how long the series goes on."""
    spans = []
    while first < total:
        length = max(1, first // 10) if update is None else whole_number(update, "update")
        spans.append(slice(first, first + length))
        first += length
    return spans
