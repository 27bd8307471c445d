"""Chunked, streamed and clustered runs give the in-memory answer, lazily, in a few passes."""

import gc
import os
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits
from xarray.testing import assert_allclose

import fxr
from fxr._numeric import streaming
from fxr._numeric.index import Index
from fxr._numeric.threads import thread_count
from fxr.beta import pca, pls
from fxr.exclude import same
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Embedding, Fourier, Lp, Pairwise, Projection

RNG = np.random.default_rng(0)
N, P = 90, 12
VALUES = RNG.normal(size=(N, P)).cumsum(1)
VALUES[::7] = VALUES[0]  # ties that span blocks
VALUES[:, 4] = np.nan  # a bad band
VALUES[20:30] = np.nan  # a block with nothing to use
X = xr.DataArray(VALUES, coords={"sample": np.arange(N), "t": np.linspace(0, 1, P)})
X = X.assign_coords(core=X.sample // 3)
Y = X.mean("t") + 0.2 * RNG.normal(size=N)
AT = X[::4] + 0.1 * RNG.normal(size=X[::4].shape) * (X.sample[::4] > 0).values[:, None]
THETA = np.cos(X.t)
ROLES = {"dim": "t", "sample_dim": "sample"}
ORIGIN = fxr.GoldenshlugerLepski(ball="origin", candidates=[1, 2, 4, 50])

# These have nothing to learn, so they must compute nothing.
STATED = {
    "distance": lambda X, y, at: X.fda.distance(at, **ROLES),
    "weights": lambda X, y, at: X.fda.weights(at, k=9, beta=pca(1), **ROLES),
    "neighbors": lambda X, y, at: X.fda.neighbors(at, k=5, exclude=same("core"), **ROLES),
    "small_ball": lambda X, y, at: X.fda.small_ball(at, bandwidth=[1, 2], **ROLES),
    "norm": lambda X, y, at: X.fda.norm(**ROLES),
    "inner": lambda X, y, at: X.fda.inner(THETA, **ROLES),
    "derivative": lambda X, y, at: X.fda.derivative(**ROLES),
    "local linear": lambda X, y, at: X.fda.knn_local_linear(y, at, k=20, metric=L2(), beta=pls(2), **ROLES),
    "bandwidth": lambda X, y, at: X.fda.kernel_regression(y, at, bandwidth=6, metric=Lp(1), **ROLES),
    "lepski": lambda X, y, at: X.fda.cond_cdf(y, at, threshold=[0, 1], metric=L2(), **ROLES),
    "quantile": lambda X, y, at: X.fda.cond_quantile(y, at, q=0.3, k=7, metric=Derivative(1), **ROLES),
    "path": lambda X, y, at: X.fda.cond_cdf_path(y, at, threshold=0, bandwidth=ORIGIN, metric=L2(), **ROLES),
    "interval": lambda X, y, at: X.fda.fit(y, "kernel", k=20, metric=L2(), **ROLES).interval(at),
}
LEARNT = {
    "chosen": lambda X, y, at: X.fda.knn_local_linear(y, at, **ROLES),
    "chosen cdf": lambda X, y, at: X.fda.cond_cdf(y, at, threshold=0, k="auto", **ROLES),
    "local fit": lambda X, y, at: X.fda.fit(y, "local_linear", metric=L2(), **ROLES).local_fit(at),
    "default": lambda X, y, at: X.fda.fit(y, **ROLES).interval(at),
    "classify": lambda X, y, at: X.fda.classify((y > 0).compute(), at, **ROLES),
}
CALLS = STATED | LEARNT
METRICS = [
    PCA(3, whiten=True),
    PLS(2),
    Fourier(3),
    SNV(Derivative(1)),
    Projection(THETA),
    Lp(3),
    Embedding(np.tanh),
    Pairwise(lambda a, b: abs(a - b).max()),
]


@pytest.fixture
def streamed(monkeypatch):
    """Treat every chunked collection as too large to hold, in blocks of about ten curves."""
    monkeypatch.setattr("fxr._chunked.blocks.HELD_BYTES", 0)
    monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * P * 10)
    monkeypatch.setattr("fxr._chunked.models.BLOCK_BYTES", 8 * P * 200)


@pytest.fixture(params=["held", "streamed"])
def shape(request, monkeypatch):
    monkeypatch.setattr("fxr._chunked.models.QUERIES_A_TASK", 40)
    if request.param == "streamed":
        request.getfixturevalue("streamed")


def chunked(array, seed):
    """Uneven chunks along every dimension, some of them empty."""
    rng = np.random.default_rng(seed)
    cuts = {dim: np.sort(rng.integers(0, size + 1, 2 + size // 15)) for dim, size in array.sizes.items()}
    return array.chunk({d: tuple(np.diff([0, *c, array.sizes[d]]).tolist()) for d, c in cuts.items()})


def refuse(*args, **kwargs):
    raise AssertionError("something was computed")


def assert_lazy_and_equal(result, expected):
    assert result.chunks
    assert_allclose(result.compute(), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("at", [None, AT], ids=["left out", "new"])
@pytest.mark.parametrize("name", CALLS)
def test_any_chunks_give_the_in_memory_answer(name, at, shape):
    with dask.config.set(scheduler=refuse if name in STATED else "threads"):
        result = CALLS[name](chunked(X, 1), chunked(Y, 2), None if at is None else chunked(at, 3))
    assert_lazy_and_equal(result, CALLS[name](X, Y, at))


@pytest.mark.parametrize("name", ["distance", "neighbors", "lepski", "chosen", "default"])
def test_only_the_queries_are_chunked(name):
    with dask.config.set(scheduler=refuse):
        result = CALLS[name](X, Y, chunked(AT, 0))
    assert_lazy_and_equal(result, CALLS[name](X, Y, AT))


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_every_metric_streams(metric, streamed):
    options = {"k": 25, "metric": metric, "beta": lambda a, b: a[0] - b[0]}
    assert_lazy_and_equal(
        X.chunk(sample=30).fda.knn_local_linear(Y, AT, **options), X.fda.knn_local_linear(Y, AT, **options)
    )


@pytest.mark.parametrize("name", ["distance", "neighbors", "derivative", "lepski", "local fit", "default"])
def test_chunked_cells_give_the_in_memory_answer(name, shape, monkeypatch):
    monkeypatch.setattr("fxr._chunked.models.CELLS_A_TASK", 2)
    cell = xr.DataArray([1, np.nan, 2], coords={"cell": list("abc")})
    curves, y, at = (X * cell)[:60], (Y**2 + Y * cell)[:60], (AT * cell).isel(cell=[2, 1])
    result = CALLS[name](chunked(curves, 4), chunked(y, 5), chunked(at, 6))
    assert_lazy_and_equal(result, CALLS[name](curves, y, at))


@pytest.mark.parametrize("margin", [4, -1], ids=["right guesses", "wrong guesses"])
@pytest.mark.parametrize("rule", [None, same("core")], ids=["no rule", "a rule"])
@pytest.mark.parametrize("left_out", [True, False])
def test_a_radius_guessed_from_a_sample_changes_nothing(margin, rule, left_out, streamed, monkeypatch):
    monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * P * 100)
    monkeypatch.setattr("fxr._chunked.models.BLOCK_BYTES", 2**26)  # few queries a task would not guess
    monkeypatch.setattr("fxr._numeric.streaming.MARGIN", margin)
    passes, one_pass = [], streaming._one_pass
    monkeypatch.setattr(streaming, "_one_pass", lambda *job: passes.append(job[4]) or one_pass(*job))
    rng = np.random.default_rng(1)
    curves = xr.DataArray(rng.normal(size=(900, P)).cumsum(1), coords={"sample": range(900), "t": X.t})
    curves[::9] = curves[0]
    curves = curves.assign_coords(core=curves.sample // 30)
    y, at = curves.mean("t") + rng.normal(size=900), None if left_out else curves[:300] + 0.01
    options = {"k": 120, "metric": L2(), "exclude": rule, **ROLES}
    for call in (
        lambda X: X.fda.kernel_regression(y, at, **options),
        lambda X: X.fda.neighbors(at, **options),
    ):
        passes.clear()
        assert_lazy_and_equal(call(curves.chunk(sample=300)), call(curves))
        assert any(np.isfinite(radius).all() for radius in passes)
        assert any(np.isinf(radius).all() for radius in passes) == (margin < 0)


def test_wide_balls_split_a_streamed_pass(streamed, monkeypatch):
    monkeypatch.setattr("fxr._numeric.streaming.STREAMED_ENTRIES", 500)
    assert_lazy_and_equal(STATED["bandwidth"](X.chunk(sample=10), Y, AT), STATED["bandwidth"](X, Y, AT))


def test_checks_on_values_run_at_compute(shape):
    holed = X.where((X.sample != 50) | (X.t > 0)).chunk(sample=10)
    result, hopeless = STATED["local linear"](holed, Y, None), STATED["local linear"](holed * np.nan, Y, AT)
    with pytest.warns(UserWarning, match="sample=50") as caught:
        assert result.compute()[50].isnull()
    assert len(caught) == 1
    with pytest.raises(ValueError, match="no usable curves"):
        hopeless.compute()


@pytest.mark.parametrize("name", ["norm", "neighbors", "lepski", "chosen", "default"])
def test_source_chunks_are_read_as_often_however_many_there_are(name, streamed):
    def most_reads(chunk):
        reads, lock = Counter(), threading.Lock()

        def read(block, block_id=None):
            with lock:
                reads[block_id] += 1
            return block

        source = dask.array.from_array(VALUES, (chunk, -1)).map_blocks(read, meta=VALUES)
        CALLS[name](X.copy(data=source), Y, AT).compute()
        return np.median(list(reads.values()))

    assert most_reads(5) <= most_reads(18) + 2 <= (6 if name in STATED else 40)


@pytest.mark.parametrize("engine", ["netcdf", "zarr"])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_from_chunked_files_to_a_file(engine, shape, tmp_path):
    data = xr.Dataset({"x": X, "y": Y})
    if engine == "zarr":
        data.chunk(sample=16).to_zarr(tmp_path / "in")
        data = xr.open_zarr(tmp_path / "in")
    else:
        for start in (0, 30, 60):
            data.isel(sample=slice(start, start + 30)).to_netcdf(tmp_path / f"in{start}.nc")
        data = xr.open_mfdataset(sorted(tmp_path.glob("in*.nc")))
    result = LEARNT["local fit"](data.x, data.y, None)
    getattr(result, f"to_{engine}")(tmp_path / "out")
    saved = xr.load_dataset(tmp_path / "out", engine="zarr" if engine == "zarr" else "netcdf4")
    assert_allclose(saved, LEARNT["local fit"](X, Y, None))


def test_a_huge_matrix_is_lazy_in_small_blocks_or_refused():
    huge = xr.DataArray(np.zeros((1_000_000, 2)), dims=("sample", "t"), coords={"t": [0, 1]})
    with pytest.raises(MemoryError, match=r"8,000.0 GB.*\.chunk\(\)"):
        huge.fda.distance(dim="t")
    with dask.config.set(scheduler=refuse):
        matrices = [
            huge[:60_000].chunk().fda.distance(dim="t"),
            huge[:60_000].chunk().fda.weights(k=3, dim="t"),
        ]
    assert all(8 * np.prod(matrix.data.chunksize) <= 2**28 for matrix in matrices)


def test_concurrent_calls_agree_and_leave_blas_as_found():
    model = X.fda.fit(Y, "local_linear")
    jobs = [lambda: model.predict(AT), lambda: model.cdf(AT), lambda: X.fda.knn_local_linear(Y)]
    expected = [job() for job in jobs]
    model = X.fda.fit(Y, "local_linear")
    with threadpool_limits(2), ThreadPoolExecutor(6) as pool:
        before = threadpool_info()
        for i, result in enumerate(pool.map(lambda job: job(), jobs * 8)):
            assert result.equals(expected[i % 3])
        assert threadpool_info() == before


SLOW_WORK = """
import time
from fxr._numeric.index import Index
from fxr._numeric.threads import in_threads
in_threads(time.sleep, [0.3] * 9)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_in_a_terminal_and_none_in_a_pipe():
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command, env = [sys.executable, "-c", SLOW_WORK], os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stderr=terminal, env=env):
        assert subprocess.run(command, capture_output=True, check=True, env=env).stderr == b""
    os.write(terminal, b"end")
    assert b"/9" in os.read(screen, 10_000)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("name", CALLS)
def test_a_cluster_gives_the_in_memory_answer(name, shape, cluster):
    with Client(cluster):
        curves = X.chunk(sample=30).persist() if name == "neighbors" else X.chunk(sample=30)
        assert_lazy_and_equal(CALLS[name](curves, Y, chunked(AT, 3)), CALLS[name](X, Y, AT))


@pytest.mark.xdist_group("cluster")
def test_a_worker_killed_mid_run_changes_nothing(shape, cluster, tmp_path):
    flag = tmp_path / "died"

    def die_once(block, block_id=None):
        if block_id[0] == 5 and not flag.exists():
            flag.touch()
            os._exit(1)
        return block

    source = dask.array.from_array(VALUES, (10, -1)).map_blocks(die_once, meta=VALUES)
    with Client(cluster) as client:
        assert_lazy_and_equal(STATED["lepski"](X.copy(data=source), Y, AT), STATED["lepski"](X, Y, AT))
        client.wait_for_workers(2)
    assert flag.exists()


def test_many_streamed_cells_and_a_users_beta_do_not_starve_the_pool(streamed, monkeypatch):
    monkeypatch.setattr("fxr._numeric.source.BATCH_VALUES", 3 * P)  # so that every block uses threads
    monkeypatch.setattr("fxr._numeric.streaming.TILE", 8)
    cells = X[:20] * xr.DataArray(np.arange(1.0, 4 * thread_count() + 1), dims="cell")
    assert_allclose(cells.chunk(cell=1).fda.fpca(1, **ROLES).compute(), cells.fda.fpca(1, **ROLES))
    options = {"k": 25, "metric": L2(), "beta": lambda a, b: a[0] - b[0]}
    assert_lazy_and_equal(
        X.chunk(sample=30).fda.knn_local_linear(Y, AT, **options), X.fda.knn_local_linear(Y, AT, **options)
    )


@pytest.mark.parametrize("name", ["neighbors", "lepski", "chosen"])
def test_no_block_waits_for_the_garbage_collector(name, streamed):
    gc.collect()
    gc.disable()
    before = sum(type(item) is Index for item in gc.get_objects())
    try:
        CALLS[name](X.chunk(sample=10), Y, AT).compute()
        assert sum(type(item) is Index for item in gc.get_objects()) == before
    finally:
        gc.enable()


@pytest.mark.parametrize("hide", ["", "sys.modules['distributed'] = None"])
def test_chunked_work_needs_no_distributed_in_a_new_process(hide):
    code = f"""import sys; {hide}
import fxr
meat = fxr.datasets.tecator().chunk(sample=100)
print(meat.absorbance.fda.kernel_regression(meat.fat, k=[3, 9]).compute().notnull().sum().item())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "215"
