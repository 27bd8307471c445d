"""The estimators under scikit-learn's own checks, and against the functions that they wrap."""

import numpy as np
import pytest
import xarray as xr
from builders import problem
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fxr
from fxr.metrics import L2, Derivative
from fxr.sklearn import Classifier, Regressor


@parametrize_with_checks([Regressor(), Regressor("local_linear"), Regressor("kernel"), Classifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options", [{}, {"method": "local_linear", "k": 9, "metric": Derivative(1), "ridge": 0.1}]
)
def test_the_regressor_is_fit(options):
    X, y, new = problem()
    y = xr.concat([y, y**2], "response").T
    ours = Regressor(argument=X.t, **options).fit(X.values, y.values)
    assert_allclose(ours.predict(new.values), fxr.fit(X, y, **options).predict(new))


def test_the_classifier_is_classify():
    X, y, new = problem()
    labels = xr.where(y > 0.5, "high", xr.where(y < -0.5, "low", "even"))
    ours, expected = Classifier(argument=X.t).fit(X.values, labels.values), fxr.classify(X, labels, new)
    assert_array_equal(ours.classes_, expected.category)
    assert_allclose(ours.predict_proba(new.values), expected.probability)
    assert_array_equal(ours.predict(new.values), expected.label)


def test_a_search_over_a_pipeline_scores_as_scikit_learns_neighbours_do():
    X, y, _ = problem(60)
    flat = L2(weight=1 / np.trapezoid(np.eye(15)))
    ours = make_pipeline(StandardScaler(), Regressor("kernel", kernel="uniform", metric=flat))
    theirs = make_pipeline(StandardScaler(), KNeighborsRegressor())
    searches = [
        GridSearchCV(pipeline, {name: [1, 4, 20]}, cv=3, error_score="raise").fit(X.values, y.values)
        for pipeline, name in ((ours, "regressor__k"), (theirs, "kneighborsregressor__n_neighbors"))
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))


def test_a_search_finds_the_metric_that_ignores_the_baseline():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 20)
    labels = np.arange(60) % 2
    X = rng.normal(0, 0.2, (60, 20)) + labels[:, None] * np.sin(6 * t)
    blind = fxr.metrics.Fourier(1)  # sees only a curve's mean
    grid = {"classifier__metric": [blind, Derivative(1)]}
    search = GridSearchCV(make_pipeline(Classifier()), grid, cv=3, error_score="raise")
    search.fit(X + rng.normal(0, 50, (60, 1)), labels)
    assert search.best_params_ == {"classifier__metric": Derivative(1)}
    assert search.best_score_ > 0.9


def test_the_training_arrays_may_change_afterwards():
    X, y, new = (array.values.copy() for array in problem())
    fitted = Regressor("kernel", k=5, metric=L2()).fit(X, y)
    before = fitted.predict(new)
    X[:], y[:] = 0, 0
    assert_array_equal(fitted.predict(new), before)


def test_an_argument_of_the_wrong_length():
    X, y, _ = problem()
    with pytest.raises(ValueError, match=r"shape \(3,\), but X has 15 columns"):
        Regressor(argument=[1, 2, 3]).fit(X.values, y.values)
