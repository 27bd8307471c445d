"""``da.fda.plot``: the curves, and pictures of what fxr's functions find in them."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fxr import centrality, distances, distribution
from fxr._labels.reference import split_response
from fxr._labels.roles import Curves, Dims
from fxr._options import Response
from fxr.plot._canvas import ACCENT, GREY, INK, axes, label_axis, legend, lines, only
from fxr.plot._sheet import SELECT, Sheet, draw_box, draw_curves, draw_neighbors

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
        roles = sheet.roles | {"dim": sheet.dim}
        depth = centrality.depth(sheet.curves, **roles)
        outlying = centrality.outliers(sheet.curves, factor=factor, **roles)
        return draw_box(sheet, sheet.flat(depth, "depth"), sheet.flat(outlying, "outliers"), ax)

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
        family = lines(
            ax, np.repeat(x, 2)[1:], np.repeat(path.cdf.values, 2, 1)[:, :-1], color=GREY, linewidth=0.7
        )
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
