"""A fitted model: choose once, ask many times."""

from collections.abc import Hashable
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from fxr import _model_file
from fxr._labels import summaries
from fxr._labels.fitted import Fitted
from fxr._labels.neighbors import neighbor_question, neighbor_table
from fxr._labels.options import whole_number
from fxr._labels.reference import Reference
from fxr._labels.results import dataset_of, title
from fxr._labels.roles import Curves
from fxr._labels.spans import Exclusions
from fxr._numeric.cells import Question
from fxr._options import Exclude, Numbers
from fxr._recipes import Recipe


class Model:
    """What :func:`fit` returns and :func:`open_model` reads.

    Every method takes the new curves ``at`` first. Without them it answers for each training curve with
    that curve left out. A model keeps its own copy of training data that was in memory, and reads
    chunked data again when asked.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> model = meat.absorbance.fda.fit(meat.fat, method="local_linear")
    >>> model.predict(meat.absorbance[:3]).dims
    ('sample',)
    """

    plot: Any  # ``fxr.plot.ModelPlots``, which that layer attaches

    def __init__(self, recipe: Recipe, fitted: Fitted) -> None:
        self._recipe, self._fitted = recipe, fitted
        self._settings = recipe.settings(fitted)

    def predict(self, at: Curves | None = None) -> xr.DataArray:
        """The estimate of y for each curve, in y's units."""
        reference = self._fitted.reference
        answer = self._fitted.ask(at, Question("predict", {"estimate": np.array(np.nan)}))
        attrs = summaries.about_y(reference, "estimate of {}", **self._settings)
        return answer.label("estimate", summaries.name_of_y(reference), attrs)

    def cdf(self, at: Curves | None = None, *, threshold: Numbers | None = None) -> xr.DataArray:
        """The probability that y is at or below each ``threshold``; by default 101 across the range of y."""
        return summaries.cdf(self._fitted, at, threshold, self._settings)

    def quantile(self, at: Curves | None = None, *, q: Numbers) -> xr.DataArray:
        """The smallest y at which :meth:`cdf` reaches each ``q``."""
        return summaries.quantile(self._fitted, at, q, self._settings)

    def interval(self, at: Curves | None = None, *, coverage: float = 0.9) -> xr.Dataset:
        """``lower`` and ``upper`` ends that hold y with probability ``coverage``."""
        return summaries.interval(self._fitted, at, coverage, self._settings)

    def density(self, at: Curves | None = None, *, threshold: Numbers | None = None) -> xr.DataArray:
        """The density of y at each ``threshold``: the points of :meth:`cdf`, smoothed by a Gaussian."""
        return summaries.density(self._fitted, at, threshold, self._settings)

    def mode(self, at: Curves | None = None) -> xr.DataArray:
        """The most likely y: where :meth:`density` is highest."""
        return summaries.mode(self._fitted, at, self._settings)

    def neighbors(self, at: Curves | None = None, *, k: int | None = None) -> xr.Dataset:
        """The nearest training curves in the model's semi-metric, as :func:`neighbors` gives them.

        By default ``k`` is the model's own if it has just one, and otherwise 10.
        """
        reference = self._fitted.reference
        k = self._settings.get("k", min(10, reference.samples.size - (at is None))) if k is None else k
        return neighbor_table(reference, self._fitted.ask(at, neighbor_question(whole_number(k, "k"))), None)

    def local_fit(self, at: Curves | None = None) -> xr.Dataset:
        """The fit behind each estimate: ``intercept``, ``k``, ``bandwidth``, ``novelty`` and ``novel``.

        The default and local linear models add ``slope``, and the latter the flag ``degenerate``.
        """
        columns = self._recipe.columns(self._fitted)
        blanks = {name: blank for name, (blank, _, _) in columns.items()}
        answer = self._fitted.ask(at, Question("local_fit", blanks))
        table = {name: answer.part(name, attrs, tail) for name, (_, attrs, tail) in columns.items()}
        return dataset_of(table, self._settings)

    @property
    def cv(self) -> xr.Dataset:
        """Along ``candidate``: the settings tried, their left-out ``rmse`` and their ``weight``."""
        return self._recipe.cv(self._fitted)

    @property
    def curves(self) -> Curves:
        """The training curves."""
        return self._fitted.reference.curves

    @property
    def y(self) -> xr.DataArray:
        """The training responses, in the curves' order."""
        return self._fitted.reference.require_y()

    @property
    def dim(self) -> tuple[Hashable, ...]:
        """The dimensions of the curves' argument."""
        return self._fitted.reference.roles.argument

    @property
    def sample_dim(self) -> tuple[Hashable, ...]:
        """The dimensions that count the training curves."""
        return self._fitted.reference.roles.sample

    def to_netcdf(self, path: str | PathLike[str]) -> None:
        """Save to one self-contained file, which :func:`open_model` reads.

        The file holds the training curves and responses, with their labels. It appears whole or not at all.
        A model that holds a function of your own cannot be saved.
        """
        _model_file.write(self._recipe, self._fitted, Path(path).expanduser())

    def _rows(self) -> dict[str, str]:
        reference = self._fitted.reference
        rows = {
            "response": title(self.y, "y") + _sizes(reference.responses.sizes, " for each of "),
            "curves": f"{reference.samples.size:,} along {', '.join(map(str, reference.grid.dims))}"
            + _sizes(reference.cells.sizes, ", with a model for each of "),
        }
        if rules := self._fitted.exclusions.stated:
            rows["excluding"] = ", ".join(repr(rule) for rule, _ in rules)
        return rows | self._recipe.summary(self._fitted)

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(map(len, rows))
        return "\n".join(
            [f"<fxr.Model> {self._recipe.title}", *(f"  {k:<{width}}  {v}" for k, v in rows.items())]
        )

    def _repr_html_(self) -> str:
        cell = '<t{0} style="text-align: left">{1}</t{0}>'.format
        rows = "".join(
            f"<tr>{cell('h', escape(k))}{cell('d', escape(v))}</tr>" for k, v in self._rows().items()
        )
        return f"<table><caption>fxr.Model: {escape(self._recipe.title)}</caption>{rows}</table>"


def open_model(path: str | PathLike[str]) -> Model:
    """Read a model that :meth:`Model.to_netcdf` saved. It gives the answers that it gave then.

    Nothing in the file is run as code. Training curves that would fill over a quarter of memory stay on
    disk, and the model's answers are then lazy.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Model
        Ready to ask.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> meat = fxr.datasets.tecator()
    >>> model = meat.absorbance.fda.fit(meat.fat, method="kernel")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.to_netcdf(pathlib.Path(folder, "fat.nc"))
    ...     fxr.open_model(pathlib.Path(folder, "fat.nc")).predict().equals(model.predict())
    True
    """
    return Model(*_model_file.read(Path(path).expanduser()))


def extended(model: Model, curves: Curves, y: xr.DataArray, exclude: Exclude) -> Model:
    """The model's choices, with a longer record to search. That must begin with the model's own curves."""
    reference = Reference(curves, y, model.dim, model.sample_dim)
    exclusions = Exclusions.of(reference, exclude, windows=True)
    return Model(model._recipe, model._fitted.extended(reference, exclusions))


def _sizes(sizes: dict[Hashable, int], lead: str) -> str:
    return lead + " x ".join(f"{size} {dim}" for dim, size in sizes.items()) if sizes else ""
