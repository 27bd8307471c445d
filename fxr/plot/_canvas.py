"""What every plot shares: axes, labels from attributes, dates in any calendar, and users' text as text."""

from collections.abc import Hashable, Iterable, Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fxr._labels.results import title
from fxr._labels.time import MICROSECONDS_A_DAY, is_time, microseconds
from fxr._numeric.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAIN, ACCENT, GREY, INK = "C0", "C3", "0.7", "0.15"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: "Axes | None") -> "Axes":
    """The user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib. Install it with: pip install matplotlib") from error
    return plt.subplots(layout="constrained")[1]


def caption(variable: xr.DataArray, fallback: str = "") -> str:
    """The long name or name, with the units unless the quantity has none."""
    units = "day" if variable.dtype.kind == "m" else variable.attrs.get("units", "")
    return (title(variable, fallback) + ("" if units in ("", "1") else f" [{units}]")).strip()


def positions(values: Array) -> Array:
    """Where values lie on an axis, in float64, with NaN for what cannot be drawn."""
    if not is_time(values):
        return np.where(np.isfinite(values), values, np.nan).astype(float, copy=False)
    days = microseconds(values) / MICROSECONDS_A_DAY
    if values.dtype.kind == "m" or _cftime_calendar(values):
        return days
    from matplotlib.dates import date2num

    return days + date2num(np.datetime64("1970-01-01"))  # users can move matplotlib's epoch


def name_axis(axis: Any, text: str) -> None:
    # The long names of CF files can be longer than the axis.
    axis.set_label_text(fill(text, 44, break_long_words=False, break_on_hyphens=False), **AS_TEXT)


def label_axis(axis: Any, variable: xr.DataArray, fallback: str = "", prefix: str = "") -> None:
    """Name an axis after the variable whose ``positions`` it shows, and write dates as dates."""
    from matplotlib import dates, ticker

    name_axis(axis, prefix + caption(variable, fallback))
    if variable.dtype.kind not in "MO":
        return
    if calendar := _cftime_calendar(variable.values):
        axis.set_major_locator(ticker.MaxNLocator(4))
        axis.set_major_formatter(lambda days, _: _date(days, calendar, np.ptp(axis.get_view_interval())))
    else:
        locator = dates.AutoDateLocator()
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _cftime_calendar(values: Array) -> str | None:
    return getattr(values.flat[0], "calendar", None) if values.size else None


def _date(days: float, calendar: str, span: float) -> str:
    import cftime

    date: Any = cftime.num2date(round(days * 1440), "minutes since 1970-01-01", calendar)
    return date.strftime("%Y-%m" if span > 1000 else "%Y-%m-%d" if span > 10 else "%Y-%m-%d\n%H:%M")


def legend(ax: "Axes", entries: Mapping[str, Any], heading: str | None = None, loc: Any = "best") -> None:
    box = ax.legend(
        list(entries.values()),
        list(entries),
        title=heading,
        loc=loc,
        fontsize="small",
        title_fontsize="small",
    )
    for text in (*box.get_texts(), box.get_title()):
        text.set(**AS_TEXT)


def lines(ax: "Axes", x: Array, rows: Array, **style: Any) -> Any:
    """Many curves as one artist, which draws far faster than a line for each."""
    from matplotlib.collections import LineCollection

    points: Any = np.stack(np.broadcast_arrays(x, rows), axis=-1)
    drawn = LineCollection(points, **style)
    ax.add_collection(drawn)
    ax.autoscale_view()
    return drawn


def only(result: Any, keep: Iterable[Hashable], what: str, remedy: str) -> Any:
    """Squeeze out every dimension but ``keep``. ``remedy`` has a place for the name of one that is longer."""
    extra = [dim for dim in result.dims if dim not in set(keep)]
    for dim in extra:
        if result.sizes[dim] != 1:
            raise ValueError(
                f"{what} has the dimension {dim!r}, of length {result.sizes[dim]}, which this plot cannot "
                f"show. {remedy.replace('{}', repr(dim))}"
            )
    return result.squeeze(extra)
