"""Every rule against a mask written out by hand."""

import dask
import numpy as np
import pandas as pd
import pytest
import reference
import xarray as xr
from builders import problem

import fxr
from fxr.exclude import future, out_of_season, same, within
from fxr.metrics import L2, PLS

N, NEW = 90, 8
_rng = np.random.default_rng(0)
CORE = np.array([f"core {i}" for i in _rng.integers(0, 25, N + NEW)])
DATE = pd.Timestamp("2001-01-01") + pd.to_timedelta(_rng.integers(0, 3 * 365, N + NEW), "D")  # no leap year
X, Y, AT = problem(N, NEW)
X = X.assign_coords(core=("sample", CORE[:N]), date=("sample", DATE[:N]))
AT = AT.assign_coords(core=("sample", CORE[N:]), date=("sample", DATE[N:]))

LATER = (DATE.values[None, :N] - DATE.values[:, None]) / np.timedelta64(1, "D")  # (query, training curve)
OTHER_CORE, IN_SEASON = CORE[:, None] != CORE[:N], np.minimum(LATER % 365, -LATER % 365) <= 70
RULES = {
    "same": (same("core"), OTHER_CORE),
    "same year": (same("date.year"), DATE.year.values[:, None] != DATE.year.values[:N]),
    "within": (within("date", "45D"), np.abs(LATER) > 45),
    "future": (future("date"), LATER < 0),
    "season": (out_of_season("date", "70D"), IN_SEASON),
    "two": ([same("core"), out_of_season("date", "70D")], IN_SEASON & OTHER_CORE),
}
rules = pytest.mark.parametrize("name", RULES)
layouts = pytest.mark.parametrize("chunks", [None, {"sample": 17, "t": 6}], ids=["memory", "chunked"])


def stored(data, chunks):
    return data if data is None or chunks is None else data.chunk(chunks)


def allowed_distances(name, at):
    """Infinite where the rule, or being the query itself, bars a curve."""
    mask = RULES[name][1][:N] & ~np.eye(N, dtype=bool) if at is None else RULES[name][1][N:]
    return np.where(mask, reference.distances((X if at is None else at).values, X.values, X.t.values), np.inf)


@rules
@layouts
@pytest.mark.parametrize("at", [None, AT], ids=["left out", "new"])
@pytest.mark.filterwarnings("ignore:.*empty ball")
def test_neighbours_estimates_and_cdfs(name, chunks, at):
    D, curves, y = allowed_distances(name, at), stored(X, chunks), Y.values
    options = {"at": stored(at, chunks), "k": 6, "metric": L2(), "exclude": RULES[name][0], "dim": "t"}
    enough = np.isfinite(D).sum(1) >= 6
    assert enough.mean() > 0.7

    found = curves.fda.neighbors(**options).compute()
    np.testing.assert_array_equal(found["index"][enough], np.argsort(D[enough], axis=1)[:, :6])
    np.testing.assert_array_equal(found.distance.notnull().sum("neighbor"), np.isfinite(D).sum(1).clip(0, 6))

    theta = np.cos(X.t.values)
    B = reference.projections((X if at is None else at).values, X.values, X.t.values, theta)
    lines = [reference.local_linear(d, b, y, "epanechnikov", k=6)[0] for d, b in zip(D[enough], B[enough])]
    estimate = curves.fda.knn_local_linear(Y, beta=fxr.beta.projection(theta), **options)
    np.testing.assert_allclose(estimate[enough], lines, atol=1e-8)

    cdfs = [reference.cdf(reference.kernel_weights(d, "uniform", k=6), y, [-0.5, 0.5]) for d in D[enough]]
    np.testing.assert_allclose(curves.fda.cond_cdf(Y, threshold=[-0.5, 0.5], **options)[enough], cdfs)


@pytest.mark.parametrize("name", ["same", "same year", "within", "season", "two"])
@layouts
def test_k_is_chosen_under_the_rule(name, chunks):
    D, ks = allowed_distances(name, None), [2, 5, 11]
    fits = np.array([[reference.nadaraya_watson(d, Y.values, "epanechnikov", k=k) for d in D] for k in ks])
    rmse = np.sqrt(((fits - Y.values) ** 2).mean(1))
    model = stored(X, chunks).fda.fit(Y, method="kernel", k=ks, metric=L2(), exclude=RULES[name][0])
    np.testing.assert_allclose(model.cv.rmse, rmse)
    np.testing.assert_allclose(model.predict(), fits[rmse.argmin()], atol=1e-12)


@rules
@pytest.mark.parametrize("metric", [L2(), PLS(2)], ids=repr)
@pytest.mark.filterwarnings("ignore:.*empty ball")
def test_an_excluded_response_never_reaches_a_left_out_estimate(name, metric):
    rule, mask = RULES[name]
    query = np.argsort(DATE[:N])[70]
    wild = Y.where(mask[query] & (np.arange(N) != query), 1e3 * Y[::-1].values)
    options = {"k": 8, "metric": metric, "beta": fxr.beta.pls(1), "exclude": rule}
    before, after = (X.fda.knn_local_linear(y, **options)[query].item() for y in (Y, wild))
    assert np.isfinite(before) and before == pytest.approx(after, abs=1e-9)


@rules
def test_a_rule_computes_nothing_on_chunked_curves(name):
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("computed")):
        lazy = X.chunk(sample=20).fda.kernel_regression(
            Y, AT.chunk(), k=4, metric=L2(), exclude=RULES[name][0]
        )
    assert lazy.chunks


@pytest.mark.parametrize("method", ["auto", "local_linear", "kernel"])
def test_replicate_scans_do_not_narrow_the_intervals(method):
    """y is noise, so only a leak between a core's scans can make it look predictable."""
    rng, core = np.random.default_rng(1), np.repeat(np.arange(120), 4)
    scans = problem(120)[0][core].assign_coords(sample=np.arange(480), core=("sample", core))
    scans = scans + 1e-3 * rng.normal(size=scans.shape)
    y = xr.DataArray(rng.normal(size=120)[core], dims="sample")
    model = scans.fda.fit(y, method=method, exclude=same("core"))
    assert model.cv.rmse.min() > 0.85 * y.std() > 2 * scans.fda.fit(y, method=method).cv.rmse.min()

    band = model.interval(problem(queries=500, seed=0)[2][100:], coverage=0.9)
    fresh = rng.normal(size=400)
    assert ((band.lower <= fresh) & (fresh <= band.upper)).mean() > 0.8


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_a_season_wraps_at_new_year(calendar):
    date = xr.date_range("2002-12-20", periods=30, calendar=calendar)
    days = problem(30)[0].assign_coords(date=("sample", date))
    query = days[[0]].assign_coords(
        date=("sample", xr.date_range("1991-01-02", periods=1, calendar=calendar))
    )
    near = days.fda.neighbors(query, k=20, dim="t", exclude=out_of_season("date", "3D"))
    second = np.flatnonzero(date.day == 2)[0]
    assert sorted(near["index"].values[near.distance.notnull().values]) == [*range(second - 3, second + 4)]


@layouts
def test_overlapping_windows_are_never_neighbours_in_a_fit(chunks):
    walk = xr.DataArray(np.random.default_rng(2).normal(size=150).cumsum(), {"time": np.arange(150)})
    curves = stored(walk, chunks and {"time": 40}).fda.windows(time=10, horizon=4)
    y, end = walk.shift(time=-4).fillna(0), curves.time.values
    D = reference.distances(curves.values, curves.values, np.arange(10))
    D[np.abs(end[:, None] - end) <= 9 + 4] = np.inf
    expected = [reference.nadaraya_watson(d, y.values[9:], "epanechnikov", k=5) for d in D]
    np.testing.assert_allclose(curves.fda.kernel_regression(y, k=5, metric=L2()), expected)


def test_order_of_the_curves_and_form_of_the_coordinate_change_nothing():
    expected = X.fda.knn_local_linear(Y, exclude=[same("core"), within("date", "20D")])
    shuffled = X[np.random.default_rng(3).permutation(N)].reset_coords(drop=True)
    result = shuffled.fda.knn_local_linear(Y, exclude=[same(X.core), within(X.date, "20D")])
    np.testing.assert_allclose(result.sortby("sample"), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (same("plot"), "no coordinate 'plot'.*core"),
        (within("date", 30), "no unit"),
        (within("core", "30D"), "holds text"),
        (out_of_season("sample", "30D"), "needs dates"),
        ("core", r"same\('core'\)"),
    ],
)
def test_errors_name_the_remedy(rule, message):
    with pytest.raises((ValueError, TypeError), match=message):
        X.fda.kernel_regression(Y, exclude=rule)


def test_new_curves_must_have_the_date_that_a_rule_needs():
    with pytest.raises(ValueError, match="assign_coords"):
        X.fda.kernel_regression(Y, AT.drop_vars("date"), exclude=future("date"))
