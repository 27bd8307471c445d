"""Candidates' left-out errors, from a table of their ``group``, ``rmse`` and ``weight``."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fxr._numeric.arrays import Array
from fxr.plot._canvas import AS_TEXT, GREY, INK, MAIN, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_paths(ax: "Axes", table: pd.DataFrame) -> dict[str, Any]:
    """A line along ``x`` for each group's ``local`` candidates. Returns the legend's entries."""
    entries: dict[str, Any] = {}
    for i, (name, group) in enumerate(table.groupby("group", sort=False)):
        least = group[group.local].groupby("x").rmse.min()
        marker = "." if len(least) < 30 else ""
        entries[str(name)] = ax.plot(least.index, least.values, color=f"C{i}", marker=marker)[0]
        if not group.local.all():
            best = group[~group.local].nsmallest(1, "rmse")
            ax.plot(best.x, best.rmse, "D", color=f"C{i}", markersize=4)
    if not table.local.all():
        entries["fitted to all curves"] = ax.plot([], [], "D", color=GREY, markersize=4)[0]
    _log_if_wide(ax.set_xscale, ax.xaxis, table.x.to_numpy())
    _log_if_wide(ax.set_yscale, ax.yaxis, np.concatenate([line.get_ydata() for line in ax.lines]))
    return entries | _rings(ax, table.x, table.rmse, table.weight)


def draw_errors(ax: "Axes", table: pd.DataFrame) -> None:
    """A row for each group."""
    rows, names = pd.factorize(table.group)
    diamonds = ax.plot(table.rmse, rows, "D", color=MAIN, markersize=4)[0]
    ax.set_yticks(range(len(names)), names, fontsize="small", **AS_TEXT)
    ax.set_ylim(len(names) - 0.5, -0.5 - len(names) / 5)  # with room for the legend
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    legend(
        ax, {"fitted to all curves": diamonds} | _rings(ax, table.rmse, rows, table.weight), loc="upper right"
    )


def _rings(ax: "Axes", x: Any, y: Any, weight: pd.Series) -> dict[str, Any]:
    used = weight.to_numpy() > 0
    rings = ax.scatter(x[used], y[used], s=60 + 150 * weight[used], facecolor="none", edgecolor=INK, zorder=3)
    return {"in the model": rings}


def _log_if_wide(set_scale: Any, axis: Any, values: Array) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    if 0 < 5 * values.min() < values.max():
        set_scale("log")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if values.max() < 1000 * values.min() else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
