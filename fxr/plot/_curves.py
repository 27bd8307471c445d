"""``da.fda.plot``: the curves, and pictures of what fxr's functions find in them."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fxr import centrality, decomposition, distances, distribution, forecasting
from fxr._labels.options import numbers, whole_number
from fxr._labels.reference import split_response
from fxr._labels.roles import Curves, Dims
from fxr._options import Numbers, Response
from fxr.plot._canvas import ACCENT, GREY, INK, MAIN, axes, label_axis, legend, lines, only, positions
from fxr.plot._drawings import draw_box, draw_curves, draw_neighbors
from fxr.plot._sheet import SELECT, Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CurvePlots:
    """The plots of a set of curves, reached as ``da.fda.plot``. Calling it draws :meth:`curves`.

    Each draws on ``ax``, or on a new figure, and returns the axes. Labels come from the attributes
    ``long_name`` and ``units``. Chunked curves are read a chunk at a time.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> meat.absorbance.fda.plot(meat.fat).get_xlabel()
    'wavelength [nm]'
    """

    def __init__(self, curves: Curves) -> None:
        self._curves = curves

    def curves(
        self,
        y: Response | None = None,
        *,
        max_curves: int = 2000,
        variable: Hashable = None,
        dim: Dims = None,
        sample_dim: Dims = None,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> "Axes":
        """Draw the curves, coloured by a response.

        Parameters
        ----------
        y : DataArray or str, optional
            One value a curve, or its name. Numbers and dates get a colour bar; labels get a legend. A curve
            whose value is missing is grey.
        max_curves : int
            Of more curves than this a seeded sample is drawn, over a band that spans them all.
        variable : str, optional
            Which variable to draw, if the curve is made of several.
        dim, sample_dim : str or list of str, optional
            The curves' argument, and the dimensions that count them.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        **style
            For matplotlib's ``LineCollection``: ``cmap``, ``clim``, ``alpha``, ``linewidth`` and so on.
        """
        return draw_curves(Sheet(self._curves, y, dim, sample_dim, variable), max_curves, ax, style)

    __call__ = curves

    def boxplot(
        self,
        *,
        factor: float = 1.5,
        variable: Hashable = None,
        dim: Dims = None,
        sample_dim: Dims = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the functional boxplot of Sun and Genton (2011), by modified band depth.

        Parameters
        ----------
        factor : float
            As for :func:`~fxr.outliers`.
        variable, dim, sample_dim, ax
            As for :meth:`curves`. Depth and outliers are those of the variable that is drawn.
        """
        sheet = Sheet(self._curves, None, dim, sample_dim, variable)
        roles: dict[str, Any] = sheet.roles | {"dim": sheet.dim}
        depth = centrality.depth(sheet.curves, **roles)
        outlying = centrality.outliers(sheet.curves, factor=factor, **roles)
        return draw_box(sheet, sheet.flat(depth, "depth"), sheet.flat(outlying, "outliers"), ax)

    def components(
        self,
        n: int = 3,
        *,
        variable: Hashable = None,
        dim: Dims = None,
        sample_dim: Dims = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> "Axes":
        """Draw the first principal components, each with its share of the variance.

        Parameters
        ----------
        n : int
            How many components.
        variable, dim, sample_dim, ax
            As for :meth:`curves`. The components are those of all variables jointly.
        **options
            ``metric``, as for :func:`~fxr.fpca`.
        """
        sheet = Sheet(self._curves, None, dim, sample_dim, variable)
        found = decomposition.fpca(self._curves, n, **sheet.roles, **options)
        shapes = found["components" if sheet.variable is None else f"{sheet.variable}_components"]
        ax, entries = axes(ax), {}
        for number, share in enumerate(found.variance_ratio.values.ravel(), 1):
            shape = sheet.line(shapes.sel(component=number), "A component")
            entries[f"{number}: {share:.1%}"] = ax.plot(sheet.x, shape)[0]
        ax.axhline(0, color=GREY, linewidth=1, zorder=1)
        label_axis(ax.xaxis, sheet.argument)
        label_axis(ax.yaxis, shapes)
        legend(ax, entries, "share of variance")
        return ax

    def neighbors(
        self,
        at: Curves,
        *,
        k: int = 10,
        variable: Hashable = None,
        dim: Dims = None,
        sample_dim: Dims = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> "Axes":
        """Draw one query with its nearest curves, over the others in grey.

        Parameters
        ----------
        at : DataArray or Dataset
            One curve. Its dimensions give ``dim``.
        k : int
            How many neighbours.
        variable, dim, sample_dim, ax
            As for :meth:`curves`. The search uses every variable.
        **options
            ``metric``, ``exclude`` and ``y``, as for :func:`~fxr.neighbors`.
        """
        if dim is None and isinstance(at, xr.DataArray) and at.ndim == 1:
            dim = str(at.dims[0])
        sheet = Sheet(self._curves, options.get("y"), dim, sample_dim, variable)
        found = distances.neighbors(self._curves, at, k=k, **sheet.roles, **options)
        return draw_neighbors(sheet, at, only(found, ["neighbor"], "`at`", SELECT), ax)

    def forecast(
        self,
        y: Response | None = None,
        *,
        dim: str,
        lead: int | Sequence[int],
        window: int,
        coverage: Numbers = (0.5, 0.9),
        history: int | None = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> "Axes":
        """Draw a forecast as a fan of quantiles around its median, after the record that leads up to it.

        Parameters
        ----------
        y, dim, lead, window
            As for :func:`~fxr.forecast`.
        coverage : float or list of float
            The probability that each band holds.
        history : int, optional
            How many past steps to draw. By default, three times the longest lead or the window.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        **options
            As for :func:`~fxr.forecast`. With ``start``, the forecast issued then is drawn, with what
            happened after.
        """
        shares = np.unique(numbers(coverage, "coverage", 0, 1))
        q = np.concatenate([(1 - shares[::-1]) / 2, [0.5], (1 + shares) / 2])
        target = split_response(self._curves, y)[1]
        record: Any = self._curves if target is None else target
        if isinstance(record, xr.DataArray) and dim in record.dims:  # otherwise forecast says what is wrong
            record = only(record, [dim], "What is forecast", SELECT).sortby(dim)
        fans = forecasting.forecast(self._curves, y, dim=dim, lead=lead, window=window, q=q, **options)
        fan = only(fans.isel({dim: 0}), ["lead", "quantile"], "The input", SELECT).transpose("quantile", ...)
        ends, ahead, time = fan.values, positions(fan.valid_time.values), positions(record[dim].values)
        now = int(np.searchsorted(time, positions(fans[dim].values)[0]))
        past = 3 * max(window, int(fan.lead.max())) if history is None else whole_number(history, "history")
        shown = slice(max(0, now + 1 - past), np.searchsorted(time, ahead[-1], "right"))
        observed, ax = positions(record[shown].values), axes(ax)
        entries: dict[str, Any] = {
            "observed": ax.plot(time[shown], observed, color=INK, linewidth=1.2, zorder=3)[0],
            "median forecast": ax.plot(ahead, ends[len(shares)], ".-", color=MAIN, zorder=4)[0],
        }
        if len(ahead) == 1:  # a band needs a width
            ahead, ends = ahead + np.array([-0.1, 0.1]) * (ahead - time[now]), np.repeat(ends, 2, 1)
        for i, share in enumerate(shares, 1):
            low, high = ends[len(shares) - i], ends[len(shares) + i]
            band = ax.fill_between(ahead, low, high, color=MAIN, alpha=0.35 / i, linewidth=0)
            entries[f"{100 * share:g}%"] = band
        ax.axvline(time[now], color=GREY, linewidth=1, linestyle=":")
        label_axis(ax.xaxis, record[dim])
        label_axis(ax.yaxis, record)
        legend(ax, entries)
        return ax

    def cdf_path(
        self,
        y: Response,
        at: Curves,
        *,
        true: xr.DataArray | None = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> "Axes":
        """Draw one query's candidate CDFs in grey, and the selected one (Chagny and Roche, 2014).

        Parameters
        ----------
        y : DataArray or str
            The responses.
        at : DataArray or Dataset
            One curve.
        true : DataArray, optional
            The true CDF along ``threshold``, as :func:`fxr.datasets.true_cdf` gives it. The estimates are
            drawn at its thresholds unless you state others.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        **options
            As for :func:`~fxr.cond_cdf_path`.
        """
        if true is not None:
            true = only(true, ["threshold"], "`true`", SELECT).sortby("threshold")
            options = {"threshold": true["threshold"].values} | options
        path = distribution.cond_cdf_path(self._curves, y, at, **options)
        path = only(path, ["candidate", "threshold"], "The input", SELECT).compute()
        if path["threshold"].size < 2:
            raise ValueError("A CDF cannot be drawn at one threshold. Pass several, or omit `threshold`.")
        path = path.sortby("threshold").transpose("candidate", ...).dropna("candidate", subset=["bandwidth"])
        x, ax = path["threshold"].values, axes(ax)
        corners, levels = np.repeat(x, 2)[1:], np.repeat(path.cdf.values, 2, 1)[:, :-1]
        family = lines(ax, corners, levels, color=GREY, linewidth=0.7)
        entries = {f"{path.sizes['candidate']} candidate bandwidths": family}
        for best in np.flatnonzero(path.selected.values):
            line = ax.step(x, path.cdf.values[best], where="post", color=ACCENT, linewidth=2, zorder=3)[0]
            entries[f"selected, h = {path.bandwidth.values[best]:.3g}"] = line
        if true is not None:
            entries["true"] = ax.plot(true["threshold"].values, true.values, "--", color=INK, zorder=4)[0]
        response: Any = split_response(self._curves, y)[1]
        label_axis(ax.xaxis, response, "y")
        ax.set_ylabel("conditional CDF")
        legend(ax, entries, loc="lower right")
        return ax
