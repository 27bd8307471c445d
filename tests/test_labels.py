"""The five rules that every function follows, and the errors for bad input."""

import inspect

import dask
import numpy as np
import pytest
import xarray as xr
from builders import problem
from numpy.testing import assert_allclose

import fxr
from fxr.metrics import L2, PCA, Derivative

X, Y, NEW = problem(n=24, queries=4, points=9)
X.attrs, Y.attrs = (
    {"units": "K", "comment": "stale"},
    {"units": "mm", "long_name": "rain", "comment": "stale"},
)
PROJECTION = fxr.beta.projection(np.cos(X.t))

# With these options nothing is left to learn.
SUPERVISED = {
    "knn_local_linear": {"k": 8, "metric": L2(), "beta": PROJECTION},
    "kernel_regression": {"k": 8, "metric": Derivative(1)},
    "cond_cdf": {"threshold": [0, 1], "metric": L2()},
    "cond_quantile": {"q": [0.2, 0.5], "k": 8, "metric": L2()},
    "cond_cdf_path": {"threshold": [0, 1], "metric": L2()},
}
UNSUPERVISED = {
    "distance": {},
    "weights": {"k": 5},
    "neighbors": {"k": 3},
    "small_ball": {"bandwidth": [0.5, 1]},
}
supervised = pytest.mark.parametrize("name", SUPERVISED)
every_function = pytest.mark.parametrize("name", SUPERVISED | UNSUPERVISED)


def call(name, X=X, y=Y, at=NEW, **options):
    if name in SUPERVISED:
        return getattr(fxr, name)(X, y, at=at, **SUPERVISED[name] | options)
    return getattr(fxr, name)(X, at=at, **{"dim": "t"} | UNSUPERVISED[name] | options)


def same(actual, expected):
    xr.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12, check_dim_order=False)


def variables(result):
    return list(result.values()) if isinstance(result, xr.Dataset) else [result]


def refuse(*args, **kwargs):
    raise AssertionError("Something was computed.")


@every_function
def test_methods_and_functions_share_a_signature_and_docstring(name):
    function, method = getattr(fxr, name), getattr(X.fda, name)
    assert method.__doc__ == function.__doc__
    parameters = inspect.signature(method).parameters
    assert list(parameters) == list(inspect.signature(function).parameters)[1:]
    assert {"dim", "sample_dim"} <= set(parameters)
    assert {key for key, p in parameters.items() if p.kind is not p.KEYWORD_ONLY} <= {"y", "at"}


# Rule 1: what is stated is obeyed, and what is open is chosen.


def test_stated_options_are_obeyed_and_leave_the_other_defaults_alone():
    cv = X.fda.fit(Y, method="local_linear", k=7).cv
    assert set(cv.k.values) == {7} and len(set(cv.metric.values)) == 3 and len(set(cv.beta.values)) == 2
    cv = X.fda.fit(Y, method="local_linear", metric=PCA(2)).cv
    assert len(set(cv.metric.values)) == 1 and len(set(cv.beta.values)) == 2 and cv.k.min() == 5


@pytest.mark.parametrize(
    ("name", "method"), [("knn_local_linear", "local_linear"), ("kernel_regression", "kernel")]
)
def test_a_named_estimator_is_a_fit_and_one_query(name, method):
    xr.testing.assert_identical(getattr(fxr, name)(X, Y, at=NEW), X.fda.fit(Y, method=method).predict(NEW))


# Rule 2: without `at`, each curve is left out.


@pytest.mark.parametrize("name", ["knn_local_linear", "kernel_regression", "cond_cdf", "cond_quantile"])
def test_leaving_out_equals_dropping_the_curve(name):
    dropped = call(name, X.drop_isel(sample=5), Y.drop_isel(sample=5), at=X.isel(sample=5))
    same(call(name, at=None).isel(sample=5), dropped)


# Rule 3: dimensions have roles.


@every_function
def test_position_never_decides_a_role(name):
    same(call(name, X.T, at=NEW.T), call(name))


@every_function
def test_further_dimensions_of_the_curves_are_independent_models(name):
    cells = [problem(n=24, queries=4, points=9, seed=seed) for seed in (0, 1)]
    cells[1] = [part.assign_coords(t=X.t) if "t" in part.dims else part for part in cells[1]]
    train, y, at = (xr.concat(parts, "site").assign_coords(site=["a", "b"]) for parts in zip(*cells))
    together = call(name, train, y, at, sample_dim="sample")
    for site, cell in zip("ab", cells):
        same(together.sel(site=site, drop=True), call(name, *cell))


@supervised
@pytest.mark.parametrize("dim", ["target", "t"])
def test_further_dimensions_of_y_are_more_responses(name, dim):
    responses = xr.concat([Y, Y**2], dim).assign_coords({dim: [10, 20]})
    together = call(name, y=responses, dim="t")
    same(together.sel({dim: 20}, drop=True), call(name, y=Y**2))


@every_function
def test_further_dimensions_of_at_are_more_queries(name):
    same(call(name, at=xr.concat([NEW, 2 * NEW], "member")).isel(member=1), call(name, at=2 * NEW))


@supervised
def test_several_sample_dimensions_are_pooled(name):
    train = xr.DataArray(X.values.reshape(6, 4, 9), {"t": X.t}, ("year", "member", "t"))
    y = xr.DataArray(Y.values.reshape(6, 4).T, dims=("member", "year"))
    same(call(name, train, y, sample_dim=["year", "member"]), call(name))


@supervised
def test_y_is_matched_by_label_or_else_by_position(name):
    same(call(name, y=Y[::-1]), call(name))
    same(call(name, y=Y.drop_vars("sample")), call(name))
    same(call(name, X.drop_vars("sample")), call(name))


@supervised
def test_a_missing_response_is_left_out_for_that_response_alone(name):
    responses = xr.concat([Y, Y.where(Y.sample != 3)], "target")
    together = call(name, y=responses, **({"k": 8} if name == "cond_cdf" else {}))
    if name != "cond_cdf_path":
        options = {"k": 8} if name == "cond_cdf" else {}
        same(together.isel(target=0), call(name, **options))
        same(together.isel(target=1), call(name, X.drop_isel(sample=3), Y.drop_isel(sample=3), **options))


# Rule 4: chunked in, lazy out.


@every_function
@pytest.mark.parametrize("chunked", ["X", "at", "both", "left out"])
def test_chunked_input_computes_nothing_and_changes_nothing(name, chunked):
    train, y = (X, Y) if chunked == "at" else (X.chunk(sample=7, t=4), Y.chunk(5))
    at = {"X": NEW, "left out": None}.get(chunked, NEW.chunk(sample=3, t=5))
    with dask.config.set(scheduler=refuse):
        lazy = call(name, train, y, at)
    assert all(variable.chunks for variable in variables(lazy))
    same(lazy.compute(), call(name, at=None if at is None else NEW))


def test_learning_from_chunks_happens_at_once_and_the_result_is_lazy():
    lazy = X.chunk(sample=7).fda.knn_local_linear(Y, at=NEW)
    assert lazy.chunks and lazy.attrs == X.fda.knn_local_linear(Y, at=NEW).attrs
    same(lazy.compute(), X.fda.knn_local_linear(Y, at=NEW))


# Rule 5: results are plain xarray.


@every_function
def test_results_are_described_and_survive_a_file(name, tmp_path):
    inputs = (
        X.assign_coords(batch=("sample", np.arange(24))),
        Y,
        NEW.assign_coords(day=("sample", list("abcd"))),
    )
    copies = [part.copy(deep=True) for part in inputs]
    result = call(name, *inputs)
    assert "day" in result.coords and not {"t", "batch"} & set(result.coords)
    assert all("long_name" in v.attrs and "comment" not in v.attrs for v in variables(result))
    result = xr.merge([result], combine_attrs="drop_conflicts")
    result.to_netcdf(tmp_path / "result.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "result.nc"), result)
    result.to_zarr(tmp_path / "result.zarr", zarr_format=2)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "result.zarr").compute(), result)
    for part, copy in zip(inputs, copies):
        xr.testing.assert_identical(part, copy)


def test_results_merge_and_have_the_right_units():
    estimate, cdf, quantiles = (call(name) for name in ("knn_local_linear", "cond_cdf", "cond_quantile"))
    assert len(xr.merge([estimate, cdf, quantiles], compat="equals", join="exact")) == 3
    assert estimate.units == quantiles.units == cdf.threshold.units == "mm" and cdf.units == "1"
    assert (
        estimate.attrs["k"] == 8
        and "L2" in estimate.attrs["metric"]
        and "projection" in estimate.attrs["beta"]
    )


def test_a_dataset_names_its_response():
    estimate = xr.Dataset({"x": X, "y": Y}).fda.kernel_regression("y", k=5, metric=L2())
    assert_allclose(estimate, X.fda.kernel_regression(Y, k=5, metric=L2()))


# Bad input: each error names the value, and the remedy where there is one.


@every_function
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X.drop_vars("t")}, "'t'.*assign_coords"),
        ({"X": X.assign_coords(t=[0, 1, 2, 3, 3, 4, 5, 6, 7])}, "repeated.*3.*drop_duplicates"),
        ({"X": X.assign_coords(t=list("abcdefghi"))}, "'t'"),
        ({"X": X.astype(str)}, "astype"),
        ({"X": X.values}, "DataArray.*ndarray"),
        ({"X": X.expand_dims(site=2), "dim": "t"}, "site.*sample.*sample_dim"),
        ({"X": X * np.nan}, "usable"),
        ({"at": NEW.assign_coords(t=NEW.t + 0.01)}, "interp"),
        ({"at": NEW[:, 1:]}, "interp"),
        ({"at": NEW.rename(t="time")}, "'t'"),
        ({"at": NEW.values}, "ndarray"),
        ({"dim": "wavelength"}, "wavelength.*sample.*t"),
        ({"metric": "euclid"}, "euclid"),
    ],
)
def test_bad_curves(name, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(name, **change)


@supervised
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y.assign_coords(sample=Y.sample + 1)}, "sample.*0|0.*sample"),
        ({"y": Y.drop_vars("sample")[1:]}, "23.*24|24.*23"),
        ({"y": Y.astype(str)}, "astype|classify"),
        ({"y": Y * np.nan}, "usable"),
        ({"kernel": "gauss"}, "gauss.*epanechnikov"),
        ({"kernel": lambda u: u - 0.5}, "negative"),
    ],
)
def test_bad_responses_and_kernels(name, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(name, **change)


@pytest.mark.parametrize(
    "name", ["knn_local_linear", "kernel_regression", "cond_cdf", "weights", "neighbors"]
)
@pytest.mark.parametrize(
    ("k", "message"), [(25, "25.*24"), (0, "0"), (-3, "-3"), (2.5, "2.5"), ("many", "many")]
)
def test_bad_k(name, k, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(name, k=k)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: X.fda.distance(), "sample.*t.*dim"),
        (lambda: X.fda.kernel_regression(Y, bandwidth=1.0), "metric"),
        (lambda: X.fda.kernel_regression(Y, bandwidth=-1.0, metric=L2()), "-1"),
        (lambda: X.fda.kernel_regression(Y, bandwidth=1.0, k=3, metric=L2()), "k.*bandwidth|bandwidth.*k"),
        (lambda: X.fda.weights(dim="t"), "k.*bandwidth"),
        (lambda: X.fda.distance(metric=fxr.metrics.PLS(2), dim="t"), "PLS"),
        (lambda: X.fda.knn_local_linear(Y, ridge=-1), "ridge.*-1"),
        (lambda: X.fda.knn_local_linear(Y, beta="slope"), "slope"),
        (lambda: X.fda.fit(Y, method="forest"), "forest.*local_linear"),
        (lambda: X.fda.cond_quantile(Y, q=[50]), "50"),
        (lambda: X.fda.cond_cdf(Y, threshold=[0], bandwidth="lepski"), "lepski"),
        (lambda: fxr.GoldenshlugerLepski(ball="centre"), "centre.*origin"),
        (lambda: fxr.GoldenshlugerLepski(kappa=-1), "kappa.*-1"),
        (lambda: fxr.GoldenshlugerLepski(y_range=(2, 1)), "y_range"),
        (lambda: fxr.metrics.Lp(0), "0"),
        (lambda: PCA(0), "0"),
        (lambda: Derivative(-1), "-1"),
    ],
)
def test_bad_options(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()


def test_a_result_displaces_query_coordinates_with_its_names():
    names = ["k", "lower", "distance", "index", "bias"]
    at = X[:3].assign_coords({name: ("sample", [7, 8, 9]) for name in names})
    model = X.fda.fit(Y, "kernel", k=5, metric=L2())
    for ask in (model.local_fit, model.interval, model.neighbors, lambda at: X.fda.cond_cdf_path(Y, at)):
        result, plain = ask(at), ask(X[:3])
        xr.testing.assert_equal(result.reset_coords()[list(plain)], plain.reset_coords()[list(plain)])


def test_one_query_from_a_stacked_index_can_be_saved(tmp_path):
    at = X[:4].rename(sample="a").expand_dims(b=[1]).stack(s=["a", "b"]).isel(s=2)
    X.fda.kernel_regression(Y, at, k=5).to_netcdf(tmp_path / "one.nc")
    assert xr.load_dataarray(tmp_path / "one.nc").a == X.sample[2].item()


@pytest.mark.parametrize(
    "job",
    [
        lambda X: X.fda.neighbors(k=3, dim="t"),
        lambda X: X.fda.fpca(2, dim="t"),
        lambda X: X.fda.fit(Y, "kernel", k=8).interval(),
        lambda X: X.fda.cond_cdf_path(Y, threshold=0, metric=L2()),
        lambda X: X.fda.windows(sample=3),
        lambda X: X.to_dataset(name="x").fda.interp(t=X.t.values[1:]),
    ],
)
def test_editing_the_labels_of_a_result_leaves_the_input_alone(job):
    labelled = X.assign_coords(depth=("sample", np.ones(len(X))))
    result = job(labelled)
    result["depth"] *= 100
    assert (labelled.depth == 1).all()


def test_inner_takes_no_labels_from_one_other_curve():
    other = X[0].assign_coords(mode=1)
    xr.testing.assert_allclose(X.fda.inner(other.chunk()), X.fda.inner(other))
