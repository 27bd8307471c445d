"""Pictures of a sheet of curves: coloured by a response, around a query, and as a boxplot."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.options import whole_number
from fxr._labels.results import title
from fxr._labels.roles import Curves
from fxr._labels.time import is_time
from fxr._numeric.arrays import Array
from fxr.plot._canvas import ACCENT, GREY, INK, MAIN, axes, label_axis, legend, lines, positions
from fxr.plot._sheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 20
MOST_BEHIND = 300  # grey curves that give a query its context


def draw_curves(sheet: Sheet, most: int, ax: "Axes | None", style: dict[str, Any]) -> "Axes":
    index = sheet.some(whole_number(most, "max_curves"))
    y = None if sheet.y is None else sheet.flat(sheet.y, "The colour y")
    classes = None if y is None or y.dtype.kind in "iuf" or is_time(y) else _classes(y, sheet.y)
    rows, ax = sheet.rows(index), axes(ax)

    from matplotlib import colormaps
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D

    entries: dict[str, Any] = {}
    look: dict[str, Any] = {"linewidth": 1 if len(index) < 100 else 0.7}
    look["alpha"] = float(np.clip(12 / np.sqrt(len(index)), 0.25, 0.9))
    style = normalize_kwargs(style, LineCollection)
    if y is None:
        look["color"] = MAIN
    elif classes is None:
        cmap = colormaps.get_cmap(style.pop("cmap", None)).with_extremes(bad=GREY)
        look |= {"array": np.ma.masked_invalid(positions(y[index])), "cmap": cmap}
    else:
        codes, names = classes
        palette = colormaps.get_cmap(style.pop("cmap", "tab10" if len(names) <= 10 else "tab20"))
        places = np.arange(len(names)) if palette.N <= MOST_CLASSES else np.linspace(0, 1, len(names))
        colours = [*palette(places), GREY]  # a missing label has the code -1
        look["color"] = [colours[code] for code in codes[index]]
        entries = {str(name): Line2D([], [], color=colour) for name, colour in zip(names, colours)}
    drawn = lines(ax, sheet.x, rows, **look | style)

    if y is not None and classes is None:
        bar = ax.figure.colorbar(drawn, ax=ax)
        bar.solids.set_alpha(1)  # type: ignore[union-attr]
        label_axis(bar.ax.yaxis, sheet.y)
    if len(index) < len(sheet.values):
        band = ax.fill_between(sheet.x, *sheet.envelope(), color="0.92", linewidth=0, zorder=0)
        entries[f"range of all {len(sheet.values):,} curves; {len(index):,} are drawn"] = band
    if entries:
        # Finding the best place for a legend means testing it against every curve.
        legend(ax, entries, title(sheet.y, "") if classes else None, "upper left")
    return sheet.label(ax)


def _classes(labels: Array, y: xr.DataArray) -> tuple[Array, Array]:
    codes, names = pd.factorize(labels, sort=True)
    if len(names) > MOST_CLASSES:
        raise ValueError(
            f"{title(y, 'y')!r} has {len(names)} different labels, and colours tell {MOST_CLASSES} apart at "
            "most. Group them, or colour by a number."
        )
    return codes, names


def draw_neighbors(sheet: Sheet, at: Curves, found: xr.Dataset, ax: "Axes | None") -> "Axes":
    query, index = sheet.line(sheet.part_of(at), "`at`"), found["index"].values
    index, behind = index[index >= 0], sheet.some(MOST_BEHIND)
    rows, ax = sheet.rows(np.concatenate([index, behind])), axes(ax)
    others = (
        "all curves" if len(behind) == len(sheet.values) else f"{len(behind)} of {len(sheet.values):,} curves"
    )
    entries = {
        "query": ax.plot(sheet.x, query, color=ACCENT, linewidth=2, zorder=3)[0],
        f"{len(index)} nearest": lines(ax, sheet.x, rows[: len(index)], color=MAIN, linewidth=1, zorder=2),
        others: lines(ax, sheet.x, rows[len(index) :], color="0.85", linewidth=0.6, zorder=1),
    }
    legend(ax, entries, loc="upper left")
    return sheet.label(ax)


def draw_box(sheet: Sheet, depth: Array, outlying: Array, ax: "Axes | None") -> "Axes":
    known = np.isfinite(depth)
    central, flagged = depth >= np.median(depth[known]) - 1e-12, np.flatnonzero(outlying)
    box, whiskers = sheet.envelope(central), sheet.envelope(known & ~outlying)
    rows, ax = sheet.rows(np.append(np.nanargmax(depth), flagged)), axes(ax)
    entries = {
        "deepest curve": ax.plot(sheet.x, rows[0], color=INK, linewidth=2, zorder=3)[0],
        "deepest half": ax.fill_between(sheet.x, *box, color=MAIN, alpha=0.4, linewidth=0),
        "range without outliers": lines(ax, sheet.x, whiskers, color=MAIN, linewidth=1.2),
    }
    if len(flagged):
        name = f"{len(flagged):,} outlier{'s' * (len(flagged) > 1)}"
        entries[name] = lines(ax, sheet.x, rows[1:], color=ACCENT, linewidth=0.9, linestyle="--")
    legend(ax, entries, loc="upper left" if len(flagged) > 100 else "best")
    return sheet.label(ax)
