"""Kinds of input that have broken similar libraries: the right value, then the kind on every function."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import reference
import xarray as xr
from builders import curves, levels, problem, response
from numpy.testing import assert_allclose, assert_array_equal

import fxr
from fxr.metrics import L2, PCA, SNV, Derivative, Fourier, Lp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

ROLES = {"dim": "t", "sample_dim": "sample"}
SLOPE = {"metric": L2(), "beta": fxr.beta.pca(1)}


def everything_a_model_says(X, y, at):
    model = fxr.fit(X, y, **ROLES)
    return model.interval(at).assign(estimate=model.predict(at), cdf=model.cdf(at, threshold=[0.5, 5.5]))


# Each takes training curves, their response and new curves.
ESTIMATORS = {
    "knn_local_linear": lambda X, y, at: fxr.knn_local_linear(X, y, at, **ROLES),
    "kernel_regression": lambda X, y, at: fxr.kernel_regression(X, y, at, **ROLES),
    "cond_cdf": lambda X, y, at: fxr.cond_cdf(X, y, at, threshold=[0.5, 5.5], **ROLES),
    "cond_quantile": lambda X, y, at: fxr.cond_quantile(X, y, at, q=[0.2, 0.8], **ROLES),
    "cond_cdf_path": lambda X, y, at: fxr.cond_cdf_path(X, y, at, threshold=0.5, **ROLES).drop_vars(
        "selected"
    ),
    "classify": lambda X, y, at: fxr.classify(X, y > 4, at, **ROLES).probability,
    "fit": everything_a_model_says,
}
COMPARISONS = {
    "distance": lambda X, y, at: fxr.distance(X, at, **ROLES),
    "weights": lambda X, y, at: fxr.weights(X, at, k=6, **SLOPE, **ROLES),
    "neighbors": lambda X, y, at: fxr.neighbors(X, at, k=3, metric=PCA(2), **ROLES).distance,
    "small_ball": lambda X, y, at: fxr.small_ball(X, at, bandwidth=[3.1, 9.1], **ROLES),
    "depth": lambda X, y, at: fxr.depth(X, at, **ROLES),
    "fpca": lambda X, y, at: fxr.fpca(X, 2, at=at, **ROLES).scores,
    "fpls": lambda X, y, at: fxr.fpls(X, y, 2, at=at, **ROLES).scores,
    "transform": lambda X, y, at: fxr.transform(fxr.fpca(X, 2, **ROLES), at),
}
CURVEWISE = {
    "norm": lambda X, y, at: fxr.norm(X, **ROLES),
    "inner": lambda X, y, at: fxr.inner(X, X, **ROLES),
    "derivative": lambda X, y, at: fxr.derivative(X, **ROLES),
    "smooth": lambda X, y, at: fxr.smooth(X, **ROLES),
    "snv": lambda X, y, at: fxr.snv(X, **ROLES),
}
WITH_QUERIES = ESTIMATORS | COMPARISONS
FUNCTIONS = WITH_QUERIES | CURVEWISE


def each(functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions)


def whole_numbers():
    """A problem that every storage type holds exactly."""
    X, y, at = problem(n=26, queries=3, points=8)
    X, at = ((40 + 10 * part).round().assign_coords(t=[0.0, 1, 2, 4, 5, 6, 8, 9]) for part in (X, at))
    return X, abs(5 + 2 * y).round(), at


X, Y, NEW = whole_numbers()


def parts(result):
    return list(result.values()) if isinstance(result, xr.Dataset) else [result]


def same_values(actual, expected, tolerance=1e-7):
    for a, b in zip(parts(actual), parts(expected), strict=True):
        assert np.isfinite(b).any()
        assert_allclose(a.transpose(*b.dims), b, rtol=tolerance, atol=tolerance)


def between(X, metric=L2()):
    return X.fda.distance(metric=metric, dim="t").values


@pytest.mark.parametrize("metric", [L2(), Lp(1), Lp(3), Lp(np.inf), PCA(1), Fourier(1)])
@pytest.mark.parametrize(("level", "dtype"), [(101325, "float32"), (1e8, "float64")])
def test_cancellation(level, dtype, metric):
    distance = between(levels([level, level + 0.5], dtype=dtype), metric)
    assert_allclose(distance, [[0, 0.5], [0.5, 0]], rtol=1e-12)
    assert distance[0, 1] == distance[1, 0]


@each(WITH_QUERIES | {"derivative": CURVEWISE["derivative"], "snv": CURVEWISE["snv"]})
def test_cancellation_everywhere(function):
    same_values(function(X + 1e8, Y, NEW + 1e8), function(X, Y, NEW), 1e-5)


def test_one_pass_moments():
    chunked = levels(1e8 + 0.01 * np.arange(8)).chunk(sample=3)
    assert_allclose(chunked.fda.fpca(1, dim="t").variance, [6e-4], rtol=1e-5)


def stored_as(array, dtype):
    values = array.values.astype(dtype)
    values.flags.writeable = False
    stored = array.copy(data=values)
    return stored.assign_coords(t=array.t.values.astype(dtype)) if "t" in array.dims else stored


@pytest.mark.parametrize("dtype", ["uint16", ">u2", ">f8"])
def test_storage_types(dtype):
    pair = stored_as(levels([1, 2], t=[2, 1, 0]), dtype)
    assert_allclose([between(pair, Lp(1))[0, 1], between(pair)[1, 0]], [2, np.sqrt(2)])


@each(FUNCTIONS)
@pytest.mark.parametrize("dtype", ["uint8", ">f4"])
def test_storage_types_everywhere(function, dtype):
    same_values(function(*(stored_as(part, dtype) for part in (X, Y, NEW))), function(X, Y, NEW), 1e-6)


@pytest.mark.parametrize("t", [*(np.linspace(0, 1, n) for n in (4, 5, 6)), [0, 0.01, 1]])
def test_quadrature(t):
    one = levels([1, 0], t)
    assert_allclose([one.fda.norm(dim="t")[0], one.fda.inner(one, dim="t")[0], between(one)[0, 1]], 1)


def test_rounding_in_quantiles():
    ten, y, options = levels(range(10)), response(range(10)), {"at": levels([0]), "k": 10, "metric": L2()}
    assert ten.fda.cond_quantile(y, q=0.8, **options) == 7
    assert ten.fda.cond_quantile(y, q=1, kernel="triangular", **options) == 8
    assert ten.fda.cond_quantile(-y, q=0, kernel="triangular", **options) == -8


@pytest.mark.parametrize("options", [{}, {"method": "local_linear", "k": 3, "kernel": "uniform", **SLOPE}])
def test_signed_weights(options):
    model, at = levels([0, 1, 2]).fda.fit(response([5, 0, 10]), **options), levels([3])[0]
    cdf = model.cdf(at, threshold=np.linspace(-200, 200, 801)).values
    assert cdf[0] == 0 and cdf[-1] == 1 and (np.diff(cdf) >= 0).all()
    assert (np.diff(model.quantile(at, q=np.linspace(0, 1, 21))) >= 0).all()


def estimates(X, y, at=None, **options):
    """Both regressions, and the mean of the CDF for a y in whole numbers from 0 to 9."""
    options = {"kernel": "epanechnikov", "metric": L2()} | options
    return [
        fxr.knn_local_linear(X, y, at, beta=fxr.beta.pca(1), **options),
        fxr.kernel_regression(X, y, at, **options),
        (1 - fxr.cond_cdf(X, y, at, threshold=range(9), **options)).sum("threshold", skipna=False),
    ]


@pytest.mark.parametrize("chunks", [None, 1, 4])
@pytest.mark.parametrize("y", [[0, 0, 0, 9, 9, 9], [9, 0, 9, 9, 0, 0]])
def test_dry_days(y, chunks):
    dry = levels([0] * 6).chunk(sample=chunks) if chunks else levels([0] * 6)
    assert_allclose(estimates(dry, response(y), levels([0]), k=3), 4.5)
    assert_allclose(dry.fda.weights(levels([0]), k=3, dim="t"), 1 / 6)
    assert_allclose(dry.fda.fit(response(y)).predict(levels([0])), 4.5)


def test_twins():
    twins, y = levels([0, 0, 1]).assign_coords(group=("sample", list("aab"))), response([1, 5, 9])
    assert_allclose([one[:2] for one in estimates(twins, y, k=1)], [[5, 1]] * 3)
    assert_allclose([one[:2] for one in estimates(twins, y, k=1, exclude=fxr.exclude.same("group"))], 9)
    assert_array_equal(twins.fda.neighbors(k=1, dim="t")["index"], [[1], [0], [0]])


def test_no_slope():
    flat, y = levels([1, 1, 1, 1, 5]), response([2, 2, 4, 4, 9])
    assert_allclose(estimates(flat, y, levels([1]), k=4), 3)
    fit = flat.fda.fit(y, method="local_linear", k=4, **SLOPE).local_fit(levels([1, 2]))
    assert fit.degenerate.all()
    assert_allclose(fit.intercept, 3)


@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_all_on_the_kernels_edge(kernel):
    assert_allclose(estimates(levels([-1, 1]), response([0, 2]), levels([0]), k=2, kernel=kernel), 1)


@pytest.mark.parametrize("kernel", reference.KERNELS)
@pytest.mark.parametrize(("at", "available"), [(levels([0.3]), 6), (None, 5)])
def test_k_too_large(kernel, at, available):
    six, y = levels([0, 1, 3, 4, 8, 9]), response(range(6))
    for k in range(1, available + 1):
        assert np.isfinite(estimates(six, y, at, k=k, kernel=kernel)).all()
    for function in fxr.knn_local_linear, fxr.kernel_regression, fxr.cond_cdf:
        with pytest.raises(ValueError, match=f"k={available + 1}.* {available} curves"):
            function(six, y, at, k=available + 1, kernel=kernel)


def test_no_hidden_square_matrix():
    rng = np.random.default_rng(0)
    many, y = curves(rng.standard_normal((100_000, 4))), response(rng.random(100_000))

    def ask_everything(X, y):
        estimates(X, y, X[:3], k=10)
        fxr.cond_cdf(X, y, X[:3], threshold=0.5, metric=L2())
        for function in COMPARISONS.values():
            function(X, y, X[:3])

    ask_everything(many[:3000], y[:3000])  # so that imports and compilation are not counted
    tracemalloc.start()
    try:
        ask_everything(many, y)
        assert tracemalloc.get_traced_memory()[1] < 90e6
    finally:
        tracemalloc.stop()


def test_descending_axis():
    t = np.arange(4008, 3999, -2)
    derivative = curves([3 * t], t).fda.derivative(dim="t")
    assert_allclose(derivative, 3)
    assert_array_equal(derivative.t, t)
    assert_allclose(between(levels([0, 1], t=[1000, 850, 500]))[0, 1], np.sqrt(500))


@each(FUNCTIONS)
def test_descending_axis_everywhere(function):
    result = function(X[:, ::-1], Y, NEW)
    same_values(result.sortby("t") if "t" in result.dims else result, function(X, Y, NEW))


def days(offsets):
    """The same steps in several kinds of time. The dates span a 29 February that noleap lacks."""
    steps = np.asarray(offsets, int).astype("timedelta64[D]")
    noleap = xr.date_range("2000-02-27", periods=10, calendar="noleap", use_cftime=True)
    start = np.datetime64("2000-02-27")
    return [
        (start + steps).astype("M8[s]"),
        (start + steps).astype("M8[ns]"),
        steps,
        noleap[steps.astype(int)],
    ]


@pytest.mark.parametrize("t", days([0, 1, 2]), ids=["s", "ns", "timedelta", "noleap"])
def test_time_resolution(t):
    assert_allclose(curves([[0, 1, 2]], t).fda.derivative(dim="t"), 1)


@each(FUNCTIONS)
def test_time_resolution_everywhere(function):
    seconds, nanoseconds, _, noleap = days(X.t)
    expected = function(X, Y, NEW)
    same_values(function(X.assign_coords(t=seconds), Y, NEW.assign_coords(t=nanoseconds)), expected)
    same_values(function(X.assign_coords(t=noleap), Y, NEW.assign_coords(t=noleap)), expected)


def test_one_grid_in_two_dtypes():
    t = np.arange(6) / 10
    zero, bump = curves([np.zeros(6)], t.astype("float32")), curves([[0, 1, 1, 1, 1, 0]], t)
    for a, b in (zero, bump), (bump, zero), (zero, bump[:, ::-1]):
        assert_allclose(a.fda.distance(b, dim="t"), np.sqrt(0.4), rtol=1e-6)
    assert_allclose(bump.fda.inner(zero + 1, dim="t"), 0.4, rtol=1e-6)


@each(WITH_QUERIES)
def test_one_grid_in_two_dtypes_everywhere(function):
    train, at = (part.assign_coords(t=part.t / 10) for part in (X, NEW))
    same_values(function(train, Y, at.assign_coords(t=at.t.astype("float32"))), function(train, Y, at))
    with pytest.raises(ValueError, match="interp"):
        function(train, Y, NEW)


@each(ESTIMATORS | {"fpls": COMPARISONS["fpls"]})
def test_shuffled_response(function):
    same_values(function(X, Y[np.random.default_rng(0).permutation(len(Y))], NEW), function(X, Y, NEW))
    with pytest.raises(ValueError, match="sample"):
        function(X, Y[1:], NEW)


def test_bad_bands():
    t = [0, 1, 2, 50, 100, 101, 102]
    pair = curves([[0, 0, 0, np.nan, 0, 0, 0], [0, 0, 1, np.nan, 0, 0, 0]], t)
    assert_allclose([between(pair)[0, 1] ** 2, pair.fda.norm(dim="t")[1] ** 2], 0.5)
    step = curves([[0, 0, 0, np.nan, 9, 9, 9]], t)
    assert_allclose(step.fda.derivative(dim="t"), 0 * step, atol=1e-12)
    assert_allclose(step.fda.smooth(dim="t"), step, atol=1e-9)


@each(FUNCTIONS)
def test_bad_bands_everywhere(function):
    train, at = (part.reindex(t=[*part.t.values, 40]) for part in (X, NEW))
    result = function(train, Y, at)
    same_values(result.drop_sel(t=40) if "t" in result.dims else result, function(X, Y, NEW))


@each(FUNCTIONS)
def test_no_usable_grid(function):
    ragged = X.drop_vars("t").assign_coords(pressure=X.variable)
    for train, remedy in (
        (X.drop_vars("t"), "assign_coords"),
        (ragged, "interp"),
        (X[:, [0, 1, 1, 2]], "repeat"),
    ):
        with pytest.raises(ValueError, match=remedy):
            function(train, Y, train)


@each(FUNCTIONS)
@pytest.mark.parametrize("hole", [np.nan, -np.inf])
def test_holes(function, hole):
    named = X.assign_coords(sample=[f"s{i}" for i in range(len(X))])
    y, holed = Y.assign_coords(sample=named.sample), named.copy()
    holed[7, 2] = hole
    with pytest.warns(UserWarning, match="s7.*interp") as caught:
        result = function(holed, y, NEW)
    assert len(caught) == 1
    for dim in "sample", "sample_ref":
        if dim in result.indexes and "s7" in result.indexes[dim]:
            assert not (abs(result.sel({dim: "s7"})) > 0).any()
            result = result.drop_sel({dim: "s7"})
    same_values(result, function(named.drop_isel(sample=7), y.drop_isel(sample=7), NEW))


@each(WITH_QUERIES)
def test_a_hole_in_a_query(function):
    with pytest.warns(UserWarning, match="interp"):
        result = function(X, Y, NEW.where((NEW.sample != 1) | (NEW.t != 4)))
    assert all(part.sel(sample=1).isnull().all() for part in parts(result))
    same_values(result.drop_sel(sample=1), function(X, Y, NEW).drop_sel(sample=1))


@each(FUNCTIONS)
def test_masked_cells(function):
    mask = xr.DataArray([np.nan, 1], dims="cell")
    result = function(X * mask, Y, NEW * mask)
    assert all(part.isel(cell=0).isnull().all() for part in parts(result))
    same_values(result.isel(cell=1), function(X, Y, NEW))


def test_no_variance():
    rays = curves([[0, 1, 2], [0, 2, 4], [0, 3, 6]])
    assert_allclose(between(rays, PCA(3, whiten=True)), [[0, 1, 2], [1, 0, 1], [2, 1, 0]])
    assert np.count_nonzero(rays.fda.fpca(2, dim="t").variance > 0) == 1
    flat = levels([0.1, 1e8 / 3, 0], t=[0, 0.3, 0.7, 1])
    assert_array_equal(flat.fda.snv(dim="t"), 0)
    for metric in SNV(), Derivative(1), PCA(2, whiten=True, metric=Derivative(2)):
        assert_array_equal(between(flat, metric), 0)


@each(FUNCTIONS)
def test_no_variance_everywhere(function):
    assert all(np.isfinite(part).all() for part in parts(function(0 * X + 0.1, Y, NEW)))


def test_wide_data():
    wide = curves(np.random.default_rng(0).standard_normal((5, 50_000)))
    total = wide.var("sample", ddof=1).integrate("t")
    assert_allclose(wide.fda.fpca(4, dim="t").variance.sum(), total)
    assert_allclose(between(wide, PCA(4)), between(wide))


@each(WITH_QUERIES)
def test_new_labels(function):
    train, y = (part.assign_coords(sample=1979 + part.sample) for part in (X, Y))
    at = NEW.assign_coords(sample=[2004, 2005, 2006])
    result = function(train, y, at)
    assert_array_equal(result.sample, [2004, 2005, 2006])
    same_values(result, function(X, Y, NEW))
    xr.testing.assert_allclose(function(train, y, at.sel(sample=2005)), result.sel(sample=2005))


@pytest.mark.parametrize("function", [fxr.distance, lambda X, dim: fxr.weights(X, k=2, dim=dim)])
@pytest.mark.parametrize("stacked", [False, True])
def test_square_results(function, stacked, tmp_path):
    train = (
        X[:4].drop_vars("sample").assign_coords(site=("sample", list("aabb")), visit=("sample", [1, 2, 1, 2]))
    )
    square = function(train.set_index(sample=["site", "visit"]) if stacked else train, dim="t")
    assert (square + square.mean("sample") - square.mean("sample_ref")).shape == (4, 4)
    assert square.sel(sample=square.site == "b", sample_ref=square.site_ref == "a").shape == (2, 2)
    square.to_netcdf(tmp_path / "square.nc")
    xr.testing.assert_equal(xr.load_dataarray(tmp_path / "square.nc"), square)


@each(FUNCTIONS | {"interp": lambda X, y, at: fxr.interp(X, t=[0.3, 4.7])})
def test_packed_input(function, tmp_path):
    packing = {"dtype": "int16", "scale_factor": 0.5, "add_offset": 40.0, "_FillValue": -999}
    stale = {"valid_range": [-200, 200], "standard_name": "air_temperature"}
    data = xr.Dataset({"x": X.assign_attrs(stale), "y": Y.assign_attrs(stale)})
    data.to_netcdf(tmp_path / "packed.nc", encoding={"x": packing, "y": packing})
    data = xr.load_dataset(tmp_path / "packed.nc")
    result = xr.merge([function(data.x, data.y, data.x[:3])])
    result.to_netcdf(tmp_path / "result.nc")
    reloaded = xr.load_dataset(tmp_path / "result.nc")
    xr.testing.assert_equal(reloaded, result)
    assert not any({*stale, "scale_factor"} & {*part.attrs, *part.encoding} for part in parts(reloaded))


def test_fpca_scaling():
    three = levels([1, 2, 3])
    fpca = three.fda.fpca(1, dim="t")
    assert_allclose(fpca.variance, [1])
    assert_allclose(fpca.scores.squeeze(), [-1, 0, 1], atol=1e-12)
    assert_allclose(fpca.components, 1)
    assert_allclose((fpca["mean"] + xr.dot(fpca.scores, fpca.components)).transpose(*three.dims), three)


@each(FUNCTIONS)
def test_odd_chunks(function):
    chunked = X.chunk(sample=(2, 0, 24), t=(1, 7)), Y.chunk(sample=(20, 6)), NEW.chunk(sample=(0, 1, 2), t=3)
    same_values(function(*chunked).compute(), function(X, Y, NEW))


def run(code, folder, **environment):
    header = "import fxr; data = fxr.datasets.simulate(n=600); L2 = fxr.metrics.L2()\n"
    command = [sys.executable, "-c", header + code]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_threads(tmp_path):
    code = """
lazy = data.X.chunk(sample=50).fda.kernel_regression(data.y, k=9, metric=L2)
assert lazy.compute(scheduler="threads", num_workers=4).notnull().all()
"""
    run(code, tmp_path, NUMBA_THREADING_LAYER="workqueue")


def test_read_only_install(tmp_path):
    """Files stand where the cache folders would go, which stops even a user who may write anywhere."""
    package = shutil.copytree(
        Path(fxr.__file__).parent, tmp_path / "fxr", ignore=shutil.ignore_patterns("__pycache__")
    )
    home = tmp_path / "home"
    for blocker in [home, *(init.with_name("__pycache__") for init in package.rglob("__init__.py"))]:
        blocker.touch()
    code = f"""
assert fxr.__file__.startswith({str(tmp_path.resolve())!r})
assert data.X.fda.inner(data.X, dim="t").notnull().all()
"""
    run(code, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")


@pytest.mark.parametrize("threshold", [0.3, [0.3], np.array([0.3]), xr.DataArray([0.3], dims="threshold")])
def test_stored_thresholds(threshold):
    rain, train = response([0.3, 0.3, 0.3, 0.7]).astype("float32"), levels([0, 0, 0, 0])
    options = {"at": levels([0]), "threshold": threshold}
    assert_allclose(train.fda.cond_cdf(rain, **options), 0.75)
    assert_allclose(train.fda.cond_cdf_path(rain, **options).cdf, 0.75)
    assert_allclose(train.fda.fit(rain).cdf(**options), 0.75)


@each(FUNCTIONS)
def test_stale_accessor(function):
    train = X.copy()
    before = train.fda.norm(dim="t")
    function(train, Y, train)
    train["t"] = 4 * train.t
    assert_allclose(train.fda.norm(dim="t"), 2 * before)
    train[0] = 7
    same_values(function(train, Y, train), function(train.copy(), Y, train.copy()))
