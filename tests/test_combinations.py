"""Features that meet: learnt metrics with exclusions, cells with gaps, many responses, odd names."""

import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from builders import problem
from numpy.testing import assert_allclose, assert_array_equal

import fxr
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Fourier, Lp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

X, Y, NEW = problem(n=48, queries=4, points=10)
GROUPED = X.assign_coords(core=("sample", np.arange(48) // 4), day=("sample", np.arange(48.0)))
ESTIMATORS = {
    "local_linear": fxr.knn_local_linear,
    "kernel": fxr.kernel_regression,
    "cdf": lambda *args, **options: fxr.cond_cdf(*args, threshold=[-0.5, 0.5], **options),
    "quantile": lambda *args, **options: fxr.cond_quantile(*args, q=[0.3, 0.6], **options),
}
estimators = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)


def same(actual, expected):
    assert np.isfinite(expected).any()
    assert_allclose(actual.transpose(*expected.dims), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("rule", "barred"),
    [
        (fxr.exclude.same("core"), [20, 21, 22, 23]),
        (fxr.exclude.within("day", 3), range(19, 26)),
        (fxr.exclude.future("day"), range(22, 48)),
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        {"metric": PLS(2), "beta": fxr.beta.pca(1)},
        {"metric": L2(), "beta": fxr.beta.pls(2)},
        {"metric": SNV(PCA(2, metric=PLS(3))), "beta": fxr.beta.pls(1)},
    ],
)
@pytest.mark.parametrize("at", [None, GROUPED[22:23]], ids=["left out", "as a query"])
def test_an_excluded_response_teaches_pls_nothing(rule, barred, options, at):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*empty ball")  # the first day has no past
        before, after = (
            GROUPED.fda.knn_local_linear(y, at, k=8, exclude=rule, **options).sel(sample=22)
            for y in (Y, Y + 30 * Y.sample.isin(barred))
        )
    same(after, before)


@estimators
@pytest.mark.parametrize("metric", [L2(), Derivative(1), Lp(1)])
def test_excluding_equals_dropping(estimator, metric):
    options = {"metric": metric}
    if estimator in (fxr.knn_local_linear, fxr.kernel_regression):
        options |= {"k": 9} | ({"beta": fxr.beta.distance()} if estimator is fxr.knn_local_linear else {})
    kept = GROUPED.core != 5
    excluded = estimator(GROUPED, Y, exclude=fxr.exclude.same("core"), **options)
    same(excluded[~kept.values], estimator(X[kept], Y[kept], X[~kept], **options))


@estimators
@pytest.mark.parametrize("chunks", [None, {"site": 2, "sample": 20}])
def test_each_cell_has_its_own_gaps_bands_and_choices(estimator, chunks):
    train = xr.concat([X, X.where(X.t != X.t[4]), (X**2).where(X.sample % 5 > 0), X * np.nan], "site")
    at = xr.concat([NEW, NEW, NEW**2, NEW], "site")
    y = xr.concat([Y, -Y, Y.where(Y.sample % 7 > 0), Y], "site")
    together = estimator(train.chunk(chunks) if chunks else train, y, at, sample_dim="sample").compute()
    for site in range(3):
        same(together.isel(site=site), estimator(train[site], y[site], at[site]))
    assert together.isel(site=3).isnull().all()


@estimators
@pytest.mark.parametrize("metric", ["auto", [PLS(2), L2()]], ids=["auto", "pls"])
@pytest.mark.parametrize("at", [None, NEW], ids=["left out", "new"])
def test_many_responses_each_get_what_they_would_alone(estimator, metric, at):
    slope = X[:, -1].drop_vars("t") - X[:, -2].drop_vars("t")
    responses = [Y, slope, Y.where(Y.sample % 3 > 0), 0 * Y + 0.1, Y.where(Y > -1, np.inf), Y * np.nan]
    together = estimator(X, xr.concat(responses, "target"), at, metric=metric)
    for target, y in enumerate(responses[:-1]):
        same(together.isel(target=target), estimator(X, y, at, metric=metric))
    assert together.isel(target=-1).isnull().all()


def test_a_cell_with_too_few_curves_is_nan_with_one_warning():
    train = xr.concat([X, X.where(X.sample < 3), X.where(X.sample < 4)], pd.Index(list("abc"), name="site"))
    with pytest.warns(UserWarning, match="2 .*site.*b.*k=9") as caught:
        estimate = train.fda.kernel_regression(Y, NEW, k=9, metric=L2(), dim="t", sample_dim="sample")
    assert len(caught) == 1 and caught[0].filename == __file__
    assert_array_equal(estimate.notnull().all("sample"), [True, False, False])


@estimators
@pytest.mark.parametrize("at", [None, NEW], ids=["left out", "new"])
@pytest.mark.parametrize("chunks", [None, {"sample": 10}])
def test_gaps_in_many_cells_give_one_warning(estimator, at, chunks):
    holed = X.where((X.sample % 9 > 0) | (X.t != X.t[2])).expand_dims(site=5)
    with pytest.warns(UserWarning, match="30 of the curves") as caught:
        estimator(holed.chunk(chunks) if chunks else holed, Y, at, dim="t", sample_dim="sample").compute()
    assert len(caught) == 1


@estimators
@pytest.mark.parametrize("n", [2, 3, 6])
def test_defaults_work_on_a_handful_of_curves_of_two_points(estimator, n):
    assert np.isfinite(estimator(X[:n, :2], Y[:n], NEW[:, :2])).all()
    assert np.isfinite(estimator(X[:n, :2], Y[:n])).all()


@estimators
@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_extreme_units(estimator, scale):
    same(estimator(X * scale, Y, NEW * scale), estimator(X, Y, NEW))


@estimators
@pytest.mark.parametrize("chunks", [None, {"sample": 5}])
def test_no_queries(estimator, chunks):
    assert estimator(X.chunk(chunks) if chunks else X, Y, NEW[:0]).compute().sizes["sample"] == 0


@estimators
def test_labels_of_other_kinds(estimator, tmp_path):
    expected = estimator(X, Y)
    kinds = [
        [f"é {i}" for i in range(48)],
        pd.date_range("2000", periods=48),
        xr.date_range("2000", periods=48, calendar="360_day", use_cftime=True),
        np.arange(48, dtype="float32") / 10,
    ]
    for i, labels in enumerate(kinds):
        result = estimator(X.assign_coords(sample=labels), Y.assign_coords(sample=labels)[::-1])
        same(result, expected)
        result.to_netcdf(tmp_path / f"{i}.nc")
        assert_array_equal(xr.load_dataarray(tmp_path / f"{i}.nc").sample, result.sample)


@estimators
def test_repeated_and_stacked_labels(estimator):
    same(estimator(*(part.assign_coords(sample=part.sample // 2) for part in (X, Y))), estimator(X, Y))
    index = pd.MultiIndex.from_product([range(12), list("abcd")], names=["year", "member"])
    coords = xr.Coordinates.from_pandas_multiindex(index, "sample")
    same(estimator(X.assign_coords(coords), Y.assign_coords(coords)[::-1]), estimator(X, Y))


@estimators
@pytest.mark.parametrize("dtype", [bool, "int8", "float16"])
def test_responses_of_other_types(estimator, dtype):
    same(estimator(X, (Y > 0).astype(dtype), NEW), estimator(X, (Y > 0).astype(float), NEW))


@estimators
def test_the_users_names_may_be_any_that_the_result_does_not_need(estimator):
    for name in "cell", "response", "query", "candidate", "y", "a b":
        result = estimator(*(part.rename(sample=name) for part in (X, Y, NEW)))
        same(result.rename({name: "sample"}), estimator(X, Y, NEW))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("threshold", lambda X, y: fxr.cond_cdf(X, y, threshold=[0, 1])),
        ("quantile", lambda X, y: fxr.cond_quantile(X, y, q=[0.1, 0.9])),
        ("candidate", lambda X, y: fxr.cond_cdf_path(X, y, threshold=[0, 1])),
        ("neighbor", lambda X, y: fxr.neighbors(X, k=2, dim="t")),
    ],
)
def test_a_name_that_the_result_needs_is_refused(name, call):
    with pytest.raises(ValueError, match=f"{name}.*Rename"):
        call(X.rename(sample=name), Y.rename(sample=name))


@estimators
def test_the_cells_of_y_and_at_are_matched_by_label(estimator):
    site = pd.Index(["a", "b"], name="site")
    train, y, at = (xr.concat([part, part**2], site) for part in (X, Y, NEW))
    expected = estimator(train, y, at, sample_dim="sample")
    same(estimator(train, y[::-1], at[::-1], sample_dim="sample").sel(site=["a", "b"]), expected)
    same(estimator(train, y, at.sel(site=["b"]), sample_dim="sample"), expected.sel(site=["b"]))


@estimators
def test_straight_from_files(estimator, tmp_path):
    data = xr.Dataset({"x": X.T, "y": Y})
    data.to_netcdf(tmp_path / "in.nc")
    data.chunk(sample=13).to_zarr(tmp_path / "in.zarr", consolidated=False)
    with xr.open_dataset(tmp_path / "in.nc") as opened:
        same(estimator(opened.x, opened.y), estimator(X, Y))
    stored = xr.open_zarr(tmp_path / "in.zarr", consolidated=False)
    result = estimator(stored.x[:, 5:], stored.y[5:]).rename("result")
    result.to_zarr(tmp_path / "out.zarr", consolidated=False)
    same(xr.open_zarr(tmp_path / "out.zarr", consolidated=False).result, estimator(X[5:], Y[5:]))


@estimators
def test_a_dataset_is_blind_to_each_variables_units(estimator):
    def pair(X, factor):
        return xr.Dataset({"a": X, "b": factor * (X**2).rename(t="s").assign_coords(s=factor * X.t.values)})

    same(
        estimator(pair(X, 1e3), Y, pair(NEW, 1e3), dim=["t", "s"]),
        estimator(pair(X, 1), Y, pair(NEW, 1), dim=["t", "s"]),
    )


@pytest.mark.parametrize("metric", [PLS(2), PCA(3, whiten=True), Fourier(4), SNV(Derivative(1))])
@pytest.mark.parametrize("beta", [fxr.beta.pca(2), fxr.beta.pls(2)])
def test_learnt_spaces_ignore_order_and_chunks(metric, beta):
    order, options = np.random.default_rng(0).permutation(48), {"k": 12, "metric": metric, "beta": beta}
    shuffled = X[order, ::-1].chunk(sample=11).fda.knn_local_linear(Y, **options)
    same(shuffled.sortby("sample"), X.fda.knn_local_linear(Y, **options))


@pytest.mark.parametrize("options", [{"metric": PLS(2)}, {"metric": L2(), "beta": fxr.beta.pls(1)}])
def test_a_curve_that_is_not_trained_on_does_not_move_the_folds(options):
    kept = X.sample != 7
    expected = X[kept].fda.knn_local_linear(Y[kept], k=9, **options)
    same(X.fda.knn_local_linear(Y.where(kept), k=9, **options)[kept], expected)
    same(X.where(kept).fda.knn_local_linear(Y, k=9, **options)[kept], expected)
