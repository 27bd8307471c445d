"""Every model's distribution: coverage, agreement between its summaries, and bounds."""

import numpy as np
import pytest
import xarray as xr
from builders import curves, problem, response

import fxr
from fxr._numeric.points import Points

METHODS = ["auto", "local_linear", "kernel"]


def walks(n, seed):
    return curves(np.random.default_rng(seed).standard_normal((n, 12)).cumsum(1) / np.sqrt(12))


@pytest.mark.parametrize("m", [3, 10, 19, 30, 45, 200])
def test_interval_ends_cover_a_new_draw_as_often_as_they_say(m):
    draws = np.random.default_rng(m).standard_normal((20_000, m + 1))
    low, high = Points.of(draws[:, :m], np.ones((20_000, m))).interval(0.9).T
    assert 0.885 < np.mean((low <= draws[:, m]) & (draws[:, m] <= high)) < 0.925


@pytest.mark.parametrize("method", METHODS)
def test_intervals_cover_where_the_noise_is_small_and_where_it_is_large(method):
    X, rng = walks(4500, 0), np.random.default_rng(1)
    spread = 0.3 * np.exp(X.mean("t"))
    y = X.isel(t=3, drop=True) + spread * rng.standard_normal(4500)
    ends = X[:1500].fda.fit(y[:1500], method, metric=fxr.metrics.L2()).interval(X[1500:])
    inside = ((ends.lower <= y) & (y <= ends.upper)).values
    for third in np.split(np.argsort(spread.values[1500:]), 3):
        assert 0.86 < inside[third].mean() < 0.95


@pytest.mark.parametrize("method", METHODS)
def test_the_summaries_agree_with_each_other(method):
    X, y, new = problem(60)
    model, grid = X.fda.fit(y, method), np.linspace(-9, 9, 3601)
    cdf, density = model.cdf(new, threshold=grid), model.density(new, threshold=grid)
    assert (cdf.diff("threshold") >= 0).all() and (cdf[:, 0] == 0).all() and (cdf[:, -1] == 1).all()
    q = model.quantile(new, q=[0.05, 0.5, 0.95])
    np.testing.assert_allclose(q[:, 1], (cdf >= 0.5 - 1e-12).idxmax("threshold"), atol=0.005)
    np.testing.assert_allclose(density.integrate("threshold"), 1, atol=1e-3)
    np.testing.assert_allclose(model.mode(new), density.idxmax("threshold"), atol=0.02)
    ends = model.interval(new)
    assert (ends.lower <= q[:, 0]).all() and (q[:, 2] <= ends.upper).all()


@pytest.mark.parametrize("method", METHODS)
def test_rain_stays_at_or_above_zero_and_keeps_its_dry_days(method):
    from scipy.special import ndtr

    X = walks(800, 2)
    wetness = 2 * X.mean("t") - 0.3
    rain = np.maximum(wetness + 0.7 * np.random.default_rng(3).standard_normal(800), 0) ** 1.5
    model = X[:400].fda.fit(rain[:400], method, metric=fxr.metrics.L2())
    assert model.quantile(X[400:], q=0).min() == model.interval(X[400:]).lower.min() == 0
    dry = ndtr(-wetness[400:] / 0.7)
    plain = X[:400].fda.cond_cdf(rain[:400], X[400:], threshold=0, metric=fxr.metrics.L2())
    assert abs(model.cdf(X[400:], threshold=0) - dry).mean() < 1.1 * abs(plain - dry).mean()
    assert method != "auto" or model.predict(X[400:]).min() == 0


def test_the_mixtures_spread_is_learnt_though_its_mean_is_constant():
    data = fxr.datasets.simulate("mixture", "fast", n=500, seed=7)
    train, new, grid = (
        data.isel(sample=slice(400)),
        data.isel(sample=slice(400, None)),
        np.linspace(-5, 21, 53),
    )
    truth = fxr.datasets.true_cdf(new, threshold=grid)
    blind = (train.y <= truth.threshold).mean("sample")
    found = train.X.fda.fit(train.y).cdf(new.X, threshold=grid)
    assert ((found - truth) ** 2).mean() < 0.3 * ((blind - truth) ** 2).mean()


def test_a_cdf_goes_straight_into_the_scores_package():
    probability = pytest.importorskip("scores.probability")
    X, y, _ = problem(80)
    model, observed = X[:60].fda.fit(y[:60]), y[60:]
    score = probability.crps_cdf(model.cdf(X[60:], threshold=np.linspace(-6, 6, 1201)), observed).total
    points = model.quantile(X[60:], q=(np.arange(60) + 0.5) / 60)
    pairs = abs(points - points.rename(quantile="other")).mean()
    assert score.item() == pytest.approx((abs(points - observed).mean() - pairs / 2).item(), rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_an_excluded_curves_error_is_no_point_of_the_distribution(method):
    X, _, _ = problem(40)
    y, batch = (
        response(np.random.default_rng(0).standard_normal(40)),
        xr.DataArray(np.arange(40) // 10, X.sample.coords),
    )
    q = X.fda.fit(y, method, exclude=fxr.exclude.same(batch)).quantile(q=np.linspace(0, 1, 200))
    assert {len(np.unique(row)) for row in q.values} == {30}


STATED = [
    {"k": 10, "metric": fxr.metrics.L2()},
    {"method": "kernel", "k": 10, "metric": fxr.metrics.L2()},
    {"method": "local_linear", "k": 10, "metric": fxr.metrics.PLS(2), "beta": fxr.beta.pls(1)},
]


@pytest.mark.filterwarnings("ignore:.*empty ball")
@pytest.mark.parametrize("options", STATED)
@pytest.mark.parametrize("rule", ["none", "same", "future"])
@pytest.mark.parametrize("floor", [-np.inf, 0])
def test_with_options_stated_no_excluded_response_enters_an_interval(options, rule, floor):
    X, y, _ = problem(60)
    day = X.sample
    exclude, changed, watched = {
        "none": (None, day == 5, day == 5),
        "same": (fxr.exclude.same(day // 4), day // 4 == 3, day // 4 == 3),
        "future": (fxr.exclude.future("sample"), day >= 40, (day <= 40) & (day >= 12)),
    }[rule]
    y = y.clip(min=floor)
    before, after = (X.fda.fit(v, exclude=exclude, **options).interval() for v in (y, y + 10 * changed))
    xr.testing.assert_allclose(after.sel(sample=watched), before.sel(sample=watched))
    assert before.upper[watched].notnull().all() and abs(after - before).upper.max() > 1


@pytest.mark.filterwarnings("ignore:.*empty ball")
def test_the_errors_of_the_first_curves_do_not_widen_later_intervals():
    X, y, _ = problem(60)
    X[1] = X[0].values + 1e-3  # the line through the first two is very steep
    options = {"k": 10, "metric": fxr.metrics.L2(), "beta": fxr.beta.pca(1)}
    ends = X.fda.fit(y, "local_linear", exclude=fxr.exclude.future("sample"), **options).interval()
    assert (ends.upper - ends.lower)[12:].max() < 2 * np.ptp(y.values)


@pytest.mark.parametrize("method", METHODS)
def test_rare_rain_has_a_distribution_that_follows_the_estimate(method):
    X = walks(400, 4)
    rain = (X.mean("t") - 0.8).clip(min=0)
    model, new, truth = X[:100].fda.fit(rain[:100], method), X[100:], rain[100:]
    dry, ends = model.cdf(new, threshold=0), model.interval(new)
    assert dry[truth > 0.3].mean() < 0.25 and dry[truth == 0].mean() > 0.9
    assert (model.mode(new)[dry > 0.5] == 0).all() and (model.mode(new)[dry < 0.01] > 0).all()
    assert ends.upper.max() < 3 * truth.max()
    odd = -10 * abs(new[:5])
    assert model.local_fit(odd).novel.all() and model.local_fit(new).novel.mean() < 0.05
    assert (model.interval(odd).upper > 0).all()
