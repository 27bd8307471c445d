"""``model.plot``: how a model chose, and how well it does."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.layout import Axis, matched
from fxr._labels.reference import split_response
from fxr._labels.results import title
from fxr._labels.roles import Curves
from fxr._numeric.arrays import Array
from fxr._options import Response
from fxr.model import Model
from fxr.plot._canvas import GREY, INK, MAIN, axes, label_axis, legend, name_axis, only, positions
from fxr.plot._drawings import draw_neighbors
from fxr.plot._errors import draw_errors, draw_paths
from fxr.plot._sheet import SELECT, Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Selection = Mapping[Any, Any] | None
MOST_BARS = 2000
_SEL = "Choose one, as in sel={{}: ...}."


class ModelPlots:
    """The plots of a :class:`~fxr.Model`, reached as ``model.plot``. Calling it draws :meth:`predictions`.

    Each draws on ``ax``, or on a new figure, and returns the axes. A plot shows one response of one cell:
    choose it by label, as in ``sel={"station": "Oslo"}``.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> model = meat.absorbance.fda.fit(meat.fat, method="local_linear")
    >>> model.plot.cv().get_xlabel()
    'number of neighbours k'
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def predictions(
        self,
        at: Curves | None = None,
        y: Response | None = None,
        *,
        coverage: float | None = 0.9,
        sel: Selection = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw observed against predicted, with each prediction's interval.

        Parameters
        ----------
        at : DataArray or Dataset, optional
            New curves. By default, each training curve with itself left out.
        y : DataArray or str, optional
            What was observed for ``at``, matched by label.
        coverage : float or None
            Of the intervals; None draws none. Of more than 2,000 intervals a seeded sample is drawn, and
            the legend still counts them all.
        sel : mapping, optional
            The labels of one response and cell.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        """
        model, y = self._model, self._observed(at, y)
        table = xr.Dataset() if coverage is None else model.interval(at, coverage=coverage)
        observed, found = self._paired(y, table.assign(estimate=model.predict(at)), sel)
        estimate, ax = found["estimate"], axes(ax)
        error = f"{np.sqrt(np.mean((estimate - observed) ** 2)):.3g} {y.attrs.get('units', '')}".strip()
        size = float(np.clip(60 / np.sqrt(len(observed)), 1, 3.5))
        dots = ax.plot(observed, estimate, "o", color=INK, markersize=size, markeredgewidth=0, zorder=3)[0]
        entries: dict[str, Any] = {f"{'left-out ' * (at is None)}estimates, RMSE {error}": dots}
        if coverage is not None:
            held = np.mean((found["lower"] <= observed) & (observed <= found["upper"]))
            some = np.random.default_rng(0).permutation(len(observed))[:MOST_BARS]
            ends = found["lower"][some], found["upper"][some]
            bars = ax.vlines(observed[some], *ends, color=MAIN, alpha=size / 5, linewidth=size / 2)
            entries[f"{100 * coverage:g}% intervals, holding {held:.0%}"] = bars
        ax.axline((observed[0], observed[0]), slope=1, color=GREY, linewidth=1, zorder=1)
        label_axis(ax.xaxis, y, "y", "observed ")
        label_axis(ax.yaxis, y, "y", "predicted ")
        legend(ax, entries, loc="upper left")
        return ax

    __call__ = predictions

    def calibration(
        self,
        at: Curves | None = None,
        y: Response | None = None,
        *,
        sel: Selection = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the share of observations at or below each predicted quantile, against its level.

        A calibrated model follows the diagonal. The grey band holds 90% of the shares that it would give, at
        each level, on this many independent observations. Where observations equal the quantile, as dry days
        do, a bar reaches down to the share strictly below it, and should cross the diagonal.

        Parameters
        ----------
        at, y, sel, ax
            As for :meth:`predictions`.
        """
        from scipy.stats import binom

        levels, y = np.arange(1, 20) / 20, self._observed(at, y)
        quantiles = self._model.quantile(at, q=levels).drop_vars("quantile")
        table = xr.Dataset({i: quantiles.isel(quantile=i) for i in range(len(levels))})
        observed, found = self._paired(y, table, sel)
        ends, count, ax = np.stack(list(found.values())), len(observed), axes(ax)
        below, reached = (observed < ends).mean(1), (observed <= ends).mean(1)
        fine = np.linspace(0, 1, 201)
        chance = np.array(binom.interval(0.9, count, fine)) / count
        dots = ax.plot(levels, reached, "o-", color=MAIN, markersize=4, zorder=3)[0]
        entries = {
            f"{count:,} {'left-out ' * (at is None)}observations": dots,
            "90% range if calibrated": ax.fill_between(fine, *chance, color="0.9", linewidth=0),
        }
        ax.vlines(levels, below, reached, color=MAIN, alpha=0.5)
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="level of the predicted quantile")
        name_axis(ax.yaxis, f"share of {title(y, 'y')} at or below it")
        legend(ax, entries, loc="upper left")
        return ax

    def cv(self, *, by: str = "metric", sel: Selection = None, ax: "Axes | None" = None) -> "Axes":
        """Draw left-out error against k, or against the bandwidth, and ring what the model uses.

        A fit to all the curves has no k, and is a diamond. If the model tried no other kind, as the default
        one may on few curves, the diamonds are listed in rows.

        Parameters
        ----------
        by : str
            A setting in :attr:`fxr.Model.cv`, with a line for each of its values. A line shows the least
            error over the remaining settings.
        sel, ax
            As for :meth:`predictions`.
        """
        cv = only(_selected(self._model.cv, sel, self._own_dims()), ["candidate"], "The model", _SEL)
        size = "k" if "k" in cv.variables else "bandwidth"
        settings = [
            n for n, v in cv.variables.items() if v.dims and n not in (size, "rmse", "weight", "candidate")
        ]
        if by not in settings:
            raise ValueError(f"by={by!r} is not a setting of this model. Choose from {settings}.")
        table = cv.reset_coords()[[*settings, size, "rmse", "weight"]].to_dataframe().dropna(subset="rmse")
        if table.empty:
            raise ValueError(
                "No candidate has a left-out error here: there are no usable curves. Check `sel`."
            )
        # The default model's plain mean has no metric. If unused, its error would only flatten the rest.
        table = table[(table.metric != "") | (table.weight > 0)]
        table = table.assign(group=["none" if v == "" or pd.isna(v) else str(v) for v in table[by]])
        ax = axes(ax)
        if table[size].isna().all():
            draw_errors(ax, table)
            label_axis(ax.xaxis, cv.rmse)
            return ax
        count = prod(self._model.curves.sizes[dim] for dim in self._model.sample_dim)
        legend(ax, draw_paths(ax, table.assign(local=table[size].notna(), x=table[size].fillna(count))), by)
        ax.set_xlabel("number of neighbours k" if size == "k" else size)
        label_axis(ax.yaxis, cv.rmse)
        return ax

    def neighbors(
        self,
        at: Curves,
        *,
        k: int | None = None,
        variable: Hashable = None,
        sel: Selection = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one query with its nearest training curves in the model's semi-metric.

        Parameters
        ----------
        at : DataArray or Dataset
            One curve.
        k : int, optional
            As for :meth:`fxr.Model.neighbors`.
        variable : str, optional
            Which variable to draw, if the curve is made of several.
        sel, ax
            As for :meth:`predictions`.
        """
        model, own = self._model, self._own_dims()
        found = only(_selected(model.neighbors(at, k=k), sel, own), ["neighbor", *own], "`at`", SELECT)
        found = only(found, ["neighbor"], "The model", _SEL)
        cell = {dim: at[dim].item() for dim in own if dim in at.coords and not at[dim].ndim} | dict(sel or {})
        sheet = Sheet(_selected(model.curves, cell, own), None, model.dim, model.sample_dim, variable)
        return draw_neighbors(sheet, _selected(at, sel, own), found, ax)

    def _own_dims(self) -> list[Hashable]:
        """The dimensions of responses and cells."""
        model = self._model
        cells = [dim for dim in model.curves.dims if dim not in model.dim]
        return [dim for dim in dict.fromkeys([*model.y.dims, *cells]) if dim not in model.sample_dim]

    def _observed(self, at: Curves | None, y: Response | None) -> xr.DataArray:
        if at is None and y is not None:
            raise ValueError("y is given without `at`. Pass the curves it was observed for, or neither.")
        observed = self._model.y if at is None else split_response(at, y)[1]
        if observed is None:
            raise ValueError("This plot needs what was observed for `at`. Pass it as y.")
        return observed

    def _paired(self, y: xr.DataArray, table: xr.Dataset, sel: Selection) -> tuple[Array, dict[Any, Array]]:
        """Observations and results for the queries that have both, each flat."""
        own = self._own_dims()
        table = _selected(table, sel, own)
        table = only(table, [dim for dim in table.dims if dim not in own], "The model", _SEL)
        y, queries = only(_selected(y, sel, own), table.dims, "y", SELECT), Axis.of(table, tuple(table.dims))
        if absent := [dim for dim in queries.dims if dim not in y.dims]:
            raise ValueError(
                f"y lacks the dimension {absent[0]!r} of `at`. Give one observation for each curve."
            )
        y = matched(y, queries, ("`at`", "y"))
        observed = positions(y.transpose(*queries.dims).values).ravel()
        found = {name: part.values.ravel() for name, part in table.transpose(*queries.dims).compute().items()}
        known = ~np.isnan([observed, *found.values()]).any(0)
        if not known.any():
            raise ValueError("No curve has both an observation and an estimate. Check y, `at` and `sel`.")
        return observed[known], {name: values[known] for name, values in found.items()}


def _selected(result: Any, sel: Selection, choices: list[Hashable]) -> Any:
    if unknown := [dim for dim in sel or {} if dim not in choices]:
        raise ValueError(
            f"sel names {unknown[0]!r}, but the model's responses and cells lie along {choices}."
        )
    return result.sel({dim: label for dim, label in (sel or {}).items() if dim in result.dims})
