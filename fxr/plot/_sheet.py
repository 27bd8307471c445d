"""One set of curves, ready to draw."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fxr._labels.layout import stacked
from fxr._labels.options import whole_number
from fxr._labels.reference import Reference, split_response
from fxr._labels.results import title
from fxr._labels.roles import Curves, resolve_roles
from fxr._labels.time import is_time
from fxr._numeric.arrays import Array
from fxr.plot._canvas import ACCENT, GREY, INK, MAIN, axes, label_axis, legend, lines, only, positions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SELECT = "Select one, as in .isel({{}: 0})."
MOST_CLASSES = 20
MOST_BEHIND = 300  # grey curves that give a query its context


class Sheet:
    """One variable along one argument. ``values`` is (curve, point), and stays lazy if it was."""

    def __init__(self, curves: Curves, y: Any, dim: Any, sample_dim: Any, variable: Hashable = None) -> None:
        curves, y = split_response(curves, y)
        roles = resolve_roles(curves, dim, sample_dim, y)
        self.roles: dict[str, Any] = {"dim": roles.argument, "sample_dim": roles.sample}
        self.variable = _one_variable(roles.variables, variable)
        self.curves = self.part_of(curves)
        arguments = [name for name in roles.argument if name in self.curves.dims]
        if len(arguments) > 1:
            raise ValueError(
                f"The curves are fields over {arguments}, and a plot shows one argument. Select a slice."
            )
        self.dim = arguments[0]
        pool = f"{SELECT} Or draw them together, by adding it to `sample_dim`."
        self.curves = only(self.curves, (self.dim, *roles.sample), "The input", pool)
        self._reference = Reference(self.curves, None, [self.dim], roles.sample)
        self.argument = self._reference.grid.coordinates[self.dim]
        self.x, self.values = positions(self.argument.values), self._reference.values[0]
        self.y = y

    def part_of(self, curves: Any) -> xr.DataArray:
        """The variable that is drawn, from anything shaped like the curves."""
        return curves if self.variable is None else curves[self.variable]

    def flat(self, each: xr.DataArray, what: str) -> Array:
        """One value for each curve, in the order of ``values``."""
        each = only(self._reference.aligned(each, what), self.roles["sample_dim"], what, SELECT)
        return np.asarray(stacked(each.variable, self._reference.samples.sizes))

    def rows(self, index: Array) -> Array:
        return positions(np.asarray(self.values[index]))

    def line(self, curve: xr.DataArray, what: str) -> Array:
        """One other curve, at ``x``."""
        return positions(self._reference.grid.select(only(curve, [self.dim], what, SELECT), what)[0].values)

    def some(self, most: int) -> Array:
        """Up to ``most`` positions, shuffled so that no class or period is painted over the rest."""
        count = len(self.values)
        return np.random.default_rng(0).choice(count, min(count, most), replace=False)

    def envelope(self, members: Any = True) -> Array:
        """The least and the greatest value of some curves at each point, in one pass."""
        table = xr.DataArray(self.values, dims=("curve", "point"))
        table = table.where(np.isfinite(table) & np.reshape(members, (-1, 1)))
        ends = xr.Dataset(
            {"low": table.fillna(np.inf).min("curve"), "high": table.fillna(-np.inf).max("curve")}
        )
        return positions(ends.to_dataarray().values)

    def label(self, ax: "Axes") -> "Axes":
        label_axis(ax.xaxis, self.argument)
        label_axis(ax.yaxis, self.curves)
        return ax


def _one_variable(names: tuple[Hashable, ...] | None, chosen: Hashable) -> Hashable:
    if chosen is None and len(names or ()) <= 1:
        return names[0] if names else None
    if names is None:
        raise ValueError(
            f"variable={chosen!r} picks from a Dataset, but the curves are one DataArray. Omit it."
        )
    if chosen not in names:
        raise ValueError(
            f"The curve is made of {list(names)}, and a plot shows one. Pass variable={names[0]!r}."
        )
    return chosen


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
    import pandas as pd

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
