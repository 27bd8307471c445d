"""Telling classes apart by their curves."""

import numpy as np
import pandas as pd
import xarray as xr

from fxr._auto import Auto
from fxr._labels.fitted import Fitted
from fxr._labels.reference import Reference, split_response
from fxr._labels.results import Labelled, dataset_of, described, title
from fxr._labels.roles import Curves, Dims
from fxr._labels.spans import Exclusions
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

    The default model of :func:`fit` estimates each class's indicator, :math:`\hat r_c(x)`. A multinomial
    logistic regression with a ridge, fitted to the
    left-out estimates, turns those and the curve's principal scores :math:`z` into probabilities:

    .. math:: P(c \mid x) \propto (\hat r_c(x) + 0.05)^a \exp(b_c + w_c \cdot z).

    With one ``k`` and one ``metric`` stated, the probabilities are the estimates, scaled to sum to 1.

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
        has the label ``""`` if the classes are text, and otherwise NaN. Lazy integer or boolean labels
        keep their type, with no room for NaN, unless some training curve is missing or there are rules.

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
    reference = Reference(curves, indicators(named), dim, sample_dim)
    if extra := [name for name in reference.responses.dims if name != "category"]:
        raise ValueError(
            f"labels has the dimension {extra[0]!r}, which the curves lack. Select one along it."
        )
    if at is not None:
        reference.grid.select(at, "`at`")  # fail before the slow part
    fitted = fit_classes(reference, k, metric, exclude)
    probability, name = probabilities(fitted, at), title(named, "class")
    complete = exclude is None and bool((fitted.learnt().arrays["curves"] == reference.samples.size).all())
    label = _likeliest(probability, complete).assign_attrs(described(f"most likely {name}", None))
    probability = probability.assign_attrs(described(f"probability of each {name}", "1"))
    return dataset_of({"label": Labelled.of(label), "probability": Labelled.of(probability)})


def fit_classes(reference: Reference, k: Counts, metric: Metrics, exclude: Exclude) -> Fitted:
    """Learn from a reference whose y is :func:`indicators`."""
    method = Classifying(Auto(k, metric).roster(reference, labels=True), reference.responses.size)
    return Fitted(reference, method, Exclusions.of(reference, exclude, windows=True)).learn(warn=False)


def probabilities(fitted: Fitted, at: Curves | None) -> xr.DataArray:
    answer = fitted.ask(at, Question("probability", {"probability": np.array(np.nan)}))
    return answer.label("probability", "probability", {})


def indicators(labels: xr.DataArray) -> xr.DataArray:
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
    labelled = xr.DataArray(table.reshape(*labels.shape, -1), coords, (*labels.dims, "category"))
    return labelled.assign_coords(category=classes)


def _likeliest(probability: xr.DataArray, complete: bool) -> xr.DataArray:
    classes = probability.category.values
    if probability.chunks:  # the type is fixed before the values are known, so go by the training curves
        blank = classes.dtype.kind not in "biu" or not complete
    else:
        blank = bool(probability.isnull().any())
    if blank:
        none = {"U": "", "S": b"", "M": np.datetime64("NaT"), "m": np.timedelta64("NaT")}
        classes = np.append(classes, np.array(none.get(classes.dtype.kind, np.nan)))

    def pick(p: np.ndarray) -> np.ndarray:
        missing = np.isnan(p[..., 0])
        if missing.any() and not blank:
            raise ValueError(
                f"A curve cannot be classified, and chunked labels of type {classes.dtype} have no missing "
                "value. Pass labels.astype(float)."
            )
        return classes[np.where(missing, -1, p.argmax(-1))]

    return xr.apply_ufunc(
        pick,
        probability,
        input_core_dims=[["category"]],
        dask="parallelized",
        output_dtypes=[classes.dtype],
        keep_attrs=False,
    )
