"""Identical queries share their work, and get the answers that the formulas give each alone."""

import numpy as np
import pytest
import reference
import xarray as xr
from builders import curves, levels, problem, response
from numpy.testing import assert_allclose, assert_array_equal

from fxr import GoldenshlugerLepski
from fxr._numeric.distribution import CdfEstimator
from fxr._numeric.lepski import default_ks
from fxr._numeric.spread import Spreads
from fxr.exclude import same
from fxr.metrics import L2

pytestmark = pytest.mark.filterwarnings("ignore:.*of the queries")

THRESHOLDS, LEVELS = np.array([-9, -0.5, 0, 0.3, 1, 9]), [0, 0.1, 0.5, 0.77, 1]


def dry_days(n=220, seed=0):
    """Two large sets of twins among other curves, and two responses with ties, one of them with gaps."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((n, 5))
    values[::2], values[1::4] = 0, 0.4
    y = rng.standard_normal((n, 2)).round(1)
    y[rng.random(n) < 0.3, 1] = np.nan
    return curves(values), xr.DataArray(y, dims=("sample", "site"))


@pytest.mark.parametrize("size", [{"k": 5}, {"k": 120}, {"bandwidth": 0.7}])
@pytest.mark.parametrize("kernel", ["uniform", "epanechnikov"])
@pytest.mark.parametrize("gaps", [False, True])
def test_each_twin_is_left_out_of_its_own_distribution(gaps, kernel, size):
    X, Y = dry_days()
    Y, options = Y if gaps else Y.fillna(0.3), {"metric": L2(), "kernel": kernel, **size}
    cdf = X.fda.cond_cdf(Y, threshold=THRESHOLDS, **options)
    quantiles = X.fda.cond_quantile(Y, q=LEVELS, **options).transpose("sample", "site", ...)
    D = reference.distances(X.values, X.values, X.t.values)
    for site, y in enumerate(Y.values.T):
        for i in np.flatnonzero(np.arange(len(y)) % 4 < 3):
            others = np.isfinite(y) & (np.arange(len(y)) != i)
            W = reference.kernel_weights(D[i, others], kernel, k=size.get("k"), h=size.get("bandwidth"))
            assert_allclose(cdf.values[i, site], reference.cdf(W, y[others], THRESHOLDS), atol=1e-12)
            expected = [reference.quantile(W, y[others], q) for q in LEVELS]
            assert_array_equal(quantiles.values[i, site], expected)


@pytest.mark.parametrize("largest_k", [30, 100, 2000])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": GoldenshlugerLepski(kappa=0.01, candidates=[0, 0.5, 1, 2])},
        {"bandwidth": GoldenshlugerLepski(ball="origin")},
        {"k": 5, "exclude": same("week")},
    ],
)
def test_sharing_changes_no_answer(options, largest_k, monkeypatch):
    monkeypatch.setattr("fxr._numeric.lepski.LARGEST_K", largest_k)
    monkeypatch.setattr("fxr._numeric.lepski.default_ks", default_ks.__wrapped__)  # uncached
    X, Y = dry_days()
    X = X.assign_coords(week=X.sample // 7)

    def answers():
        return [X.fda.cond_cdf(Y, at, threshold=THRESHOLDS, metric=L2(), **options) for at in (None, X)]

    shared = answers()
    monkeypatch.setattr("fxr._numeric.sharing.FEWEST", 10**9)
    assert_allclose(shared, answers(), atol=1e-12)


def test_every_twin_with_an_empty_ball_is_counted():
    with pytest.warns(UserWarning, match="70 of the queries have an empty ball.*sample=2"):
        levels([0, 1]).fda.cond_cdf(response([0, 1]), levels([0, 1] + [9] * 70), bandwidth=1, metric=L2())


def test_two_queries_answer_for_thousands_of_twins(monkeypatch):
    asked, summarise = [], CdfEstimator._summarise

    def counted(self, summary, queries, out):
        asked.append(len(queries))
        summarise(self, summary, queries, out)

    monkeypatch.setattr(CdfEstimator, "_summarise", counted)
    median = levels(np.zeros(5002)).fda.cond_quantile(response(np.arange(5002)), q=0.5, metric=L2())
    assert_array_equal(median, np.where(np.arange(5002) <= 2500, 2501, 2500))
    assert asked == [2]


@pytest.mark.parametrize("method", ["auto", "kernel"])
def test_a_model_answers_identical_queries_once(method, monkeypatch):
    X, y, new = problem()
    model, asked, summarise = X.fda.fit(y, method), [], Spreads.summarise
    alone = model.interval(new)
    monkeypatch.setattr(
        Spreads, "summarise", lambda self, *job: asked.append(len(job[0])) or summarise(self, *job)
    )
    rows = [0] * 500 + [1, 2]
    xr.testing.assert_allclose(model.interval(new[rows]), alone.isel(sample=rows))
    assert asked == [3]
