"""The models as scikit-learn estimators, for pipelines and searches. Each row of ``X`` is a curve."""

from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fxr._labels.reference import Reference
from fxr._numeric.arrays import Array
from fxr._numeric.kernels import Kernel
from fxr._options import Betas, Counts, Metrics, Numbers
from fxr.classification import fit_classes, indicators, probabilities
from fxr.regression import fit

__all__ = ["Classifier", "Regressor"]


class _OnCurves(BaseEstimator):
    argument: Any

    def _training(self, X: Any, y: Any, **checks: Any) -> tuple[xr.DataArray, Array]:
        X, y = validate_data(self, X, y, ensure_min_samples=2, **checks)
        argument = np.arange(X.shape[1]) if self.argument is None else np.array(self.argument)
        if argument.shape != X.shape[1:]:
            raise ValueError(
                f"argument has shape {argument.shape}, but X has {X.shape[1]} columns. Give one value for "
                "each, or None if they are evenly spaced."
            )
        self.argument_ = argument
        return self._labelled(X), y

    def _new(self, X: Any) -> xr.DataArray:
        check_is_fitted(self)
        return self._labelled(validate_data(self, X, reset=False))

    def _labelled(self, X: Array) -> xr.DataArray:
        return xr.DataArray(X, {"argument": self.argument_}, ("sample", "argument"))


class Regressor(RegressorMixin, _OnCurves):
    """:func:`fxr.fit` as a scikit-learn regressor.

    Parameters
    ----------
    method : {"auto", "local_linear", "kernel"}
        As for :func:`fxr.fit`.
    argument : array, optional
        Where the columns of ``X`` lie: their wavelengths, say. By default 0, 1, 2 and so on, which suits any
        even grid.
    k, metric, beta, ridge, kernel, bandwidth : optional
        As for :func:`fxr.fit`. None leaves an option at that method's default.

    Attributes
    ----------
    model_ : Model
        The fitted model, whose curves have the dimensions ``sample`` and ``argument``.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> X, y = meat.absorbance.values, meat.fat.values
    >>> Regressor().fit(X[:172], y[:172]).score(X[172:], y[172:]) > 0.99
    True
    """

    def __init__(
        self,
        method: Literal["auto", "local_linear", "kernel"] = "auto",
        *,
        argument: Any = None,
        k: Counts | None = None,
        metric: Metrics | None = None,
        beta: Betas | None = None,
        ridge: Numbers | None = None,
        kernel: Kernel | None = None,
        bandwidth: Numbers | None = None,
    ) -> None:
        self.method, self.argument, self.k, self.metric = method, argument, k, metric
        self.beta, self.ridge, self.kernel, self.bandwidth = beta, ridge, kernel, bandwidth

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from curves and one response, or a column for each of several."""
        curves, y = self._training(X, y, multi_output=True, y_numeric=True)
        response = xr.DataArray(np.array(y, float), dims=("sample", "response")[: y.ndim])
        options = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        options.pop("argument", None)
        self.model_ = fit(curves, response, dim="argument", **options)
        return self

    def predict(self, X: Any) -> Array:
        """The estimate of y for each curve."""
        curves = self._new(X)
        return self.model_.predict(curves).values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, _OnCurves):
    """:func:`fxr.classify` as a scikit-learn classifier.

    Parameters
    ----------
    argument : array, optional
        As for :class:`Regressor`.
    k, metric
        As for :func:`fxr.classify`.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of :meth:`predict_proba`'s columns.

    Examples
    --------
    >>> meat = fxr.datasets.tecator()
    >>> X, fatty = meat.absorbance.values, meat.fat.values > 20
    >>> Classifier().fit(X[:172], fatty[:172]).predict(X[172:175])
    array([ True,  True, False])
    """

    def __init__(self, *, argument: Any = None, k: Counts = "auto", metric: Metrics = "auto") -> None:
        self.argument, self.k, self.metric = argument, k, metric

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from curves and their classes."""
        curves, y = self._training(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        labels = indicators(xr.DataArray(codes, dims="sample"))
        reference = Reference(curves, labels, "argument", None, own=True)
        self._fitted = fit_classes(reference, self.k, self.metric, None)
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class for each curve."""
        curves = self._new(X)
        return probabilities(self._fitted, curves).values

    def predict(self, X: Any) -> Array:
        """The most likely class of each curve."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]
