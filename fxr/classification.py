"""Telling classes apart by their curves."""

import numpy as np
import pandas as pd
import xarray as xr

from fxr._auto import Auto
from fxr._labels.fitted import Fitted
from fxr._labels.reference import Reference, split_response
from fxr._labels.results import described, title
from fxr._labels.roles import Curves, Dims
from fxr._labels.spans import Exclusions
from fxr._numeric.arrays import Array
from fxr._numeric.auto.classes import Classifying
from fxr._numeric.cells import Question
from fxr._options import Counts, Exclude, Metrics, Response

MOST_CLASSES = 200


def classify(
    curves: Curves,
    labels: Response,
    at: Curves | None = None,
    *,
    k: Counts = "auto",
    metric: Metrics = "auto",
    exclude: Exclude = None,
    dim: Dims = None,
    sample_dim: Dims = None,
) -> xr.Dataset:
    r"""The most likely class of each curve, and the probability of every class.

    The default model of :func:`fit` estimates each class's indicator, :math:`\hat r_c(x)`, clipped to [0, 1].
    The probability of class :math:`c` is in proportion to :math:`(\hat r_c(x) + a)^b`, with the :math:`a` and
    :math:`b` that give the least left-out log loss.

    Parameters
    ----------
    curves : DataArray or Dataset
        The training curves.
    labels : DataArray or str
        Their classes: text, numbers or booleans. A curve whose label is missing or ``""`` is not trained on.
    at : DataArray or Dataset, optional
        New curves. By default each training curve is classified with itself left out.
    k, metric, exclude, dim, sample_dim
        As for :func:`fit`.

    Returns
    -------
    Dataset
        ``label``, and ``probability`` along ``category``, which lists the classes in order. A missing curve
        has the label ``""`` if the classes are text, and otherwise NaN.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> kind = xr.where(meat.fat > 20, "fat", "lean")
    >>> result = meat.absorbance[:172].fda.classify(kind[:172], at=meat.absorbance[172:175])
    >>> result.label.values.tolist()
    ['fat', 'fat', 'lean']
    """
    curves, named = split_response(curves, labels)
    if named is None:
        raise TypeError("labels is None. Pass the classes as a DataArray, or the name of a variable.")
    indicators = _indicators(named)
    classes, reference = indicators.category.values, Reference(curves, indicators, dim, sample_dim)
    if extra := [name for name in reference.responses.dims if name != "category"]:
        raise ValueError(
            f"labels has the dimension {extra[0]!r}, which the curves lack. Select one along it."
        )
    if at is not None:
        reference.grid.select(at, "`at`")  # fail before the slow part
    method = Classifying(Auto(k, metric).roster(reference, labels=True), len(classes))
    fitted = Fitted(reference, method, Exclusions.of(reference, exclude, windows=True)).learn(warn=False)
    answer = fitted.ask(at, Question("probability", {"probability": np.array(np.nan)}))
    name = title(named, "class")
    probability = answer.label("probability", "probability", described(f"probability of each {name}", "1"))
    label = _likeliest(probability, classes).assign_attrs(described(f"most likely {name}", None))
    return xr.Dataset({"label": label, "probability": probability})


def _indicators(labels: xr.DataArray) -> xr.DataArray:
    """1 for a curve's own class and 0 for the others, along ``category``; NaN where it has none."""
    if "category" in labels.dims:
        raise ValueError("The result needs its own dimension 'category'. Rename that of the labels.")
    values = pd.Series(np.ravel(labels.values))
    codes, found = pd.factorize(
        values.where(~values.isin(["", b""]), None) if values.dtype.kind in "OSU" else values, sort=True
    )
    if not 0 < len(found) <= MOST_CLASSES:
        raise ValueError(
            f"labels has {len(found):,} different values, and classify takes 1 to {MOST_CLASSES}. "
            "For a quantity use .fda.fit."
        )
    classes = np.array(found.tolist() if found.dtype.kind == "O" else found)
    table = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(found)))
    coords = labels.drop_vars("category", errors="ignore").coords
    indicators = xr.DataArray(table.reshape(*labels.shape, -1), coords, (*labels.dims, "category"))
    return indicators.assign_coords(category=classes)


def _likeliest(probability: xr.DataArray, classes: Array) -> xr.DataArray:
    if probability.chunks or probability.isnull().any():
        none = {"U": "", "S": b"", "M": np.datetime64("NaT"), "m": np.timedelta64("NaT")}
        classes = np.append(classes, np.array(none.get(classes.dtype.kind, np.nan)))
    return xr.apply_ufunc(
        lambda p: classes[np.where(np.isnan(p[..., 0]), -1, p.argmax(-1))],
        probability,
        input_core_dims=[["category"]],
        dask="parallelized",
        output_dtypes=[classes.dtype],
        keep_attrs=False,
    )
