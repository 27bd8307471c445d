"""Larger than memory, on a cluster, and a model in every cell. About six minutes, and 8 GB of scratch disk.

Name sections to run only those: ``python tests/benchmarks/scale.py cells queries``.
"""

import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import dask.array
import numpy as np
import psutil
import xarray as xr
from distributed import Client, LocalCluster
from speed import fresh, peak_gigabytes
from timing import compare, curves, in_turns, response, seconds

from fxr.beta import pca
from fxr.metrics import L2

STATED = {"k": 30, "metric": L2(), "beta": pca(1)}


@contextmanager
def small_workers():
    """Two worker processes of 1.5 GB. Reports the peak memory of either, and whether one was killed."""
    options = {
        "threads_per_worker": 1,
        "memory_limit": "1.5GB",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        client.run(lambda: curves("brownian", 5000).fda.neighbors(k=3, dim="t") and None)
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        peak, done = [0], threading.Event()

        def watch():
            while not done.wait(0.02) and all(worker.is_running() for worker in workers):
                peak[0] = max(peak[0], *(worker.memory_info().rss for worker in workers))

        threading.Thread(target=watch, daemon=True).start()
        yield
        done.set()
        killed = sum(not worker.is_running() for worker in workers)
        print(f"  peak of a worker {peak[0] / 1e9:.2f} GB; {killed} killed", flush=True)


def collection():
    """300,000 curves of 1,700 points in 30 files."""

    def job(data, path):
        model = data.x.fda.fit(data.y, "local_linear", metric=L2(), beta=pca(1))
        cdf = data.x.fda.cond_cdf(data.y, at, threshold=np.linspace(-1, 3, 21), metric=L2())
        xr.merge([model.predict(at), cdf]).to_netcdf(path)

    at = curves("brownian", 10_000, 1700, seed=99)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in range(30):
            X = curves("brownian", 10_000, 1700, seed=part)
            data = xr.Dataset({"x": X, "y": response(X, seed=100 + part)})
            data.assign_coords(sample=10_000 * part + np.arange(10_000)).to_netcdf(folder / f"in{part:02}.nc")
        data = xr.open_mfdataset(sorted(folder.glob("in*.nc")))
        with small_workers():
            streamed = seconds(lambda: job(data, folder / "streamed.nc"), 1)
        reading = seconds(data.load, 1)
        held = seconds(lambda: job(data, folder / "held.nc"), 1)
        xr.testing.assert_allclose(
            xr.load_dataset(folder / "streamed.nc"), xr.load_dataset(folder / "held.nc")
        )
    print(f"  in memory {held:.1f} s; reading {reading:.1f} s")
    compare("4 GB: choose k, predict, CDFs for 10,000", streamed, 3 * held + reading, "3 in memory + read", 1)


def matrices():
    from sklearn.metrics import pairwise_distances_chunked

    X = curves("brownian", 60_000)
    lazy = X.chunk(sample=10_000)
    with small_workers(), tempfile.TemporaryDirectory() as folder:
        ours = seconds(lambda: lazy.fda.distance(dim="t").max("sample_ref", skipna=False).compute(), 1)
        weights = seconds(lambda: lazy.fda.weights(k=64, dim="t").sum("sample", skipna=False).compute(), 1)
        written = seconds(lambda: lazy[:20_000].fda.distance(dim="t").to_netcdf(Path(folder, "matrix.nc")), 1)
        print(
            f"weights, 60,000, summed: {weights:.1f} s; distance, 20,000, written to netCDF: {written:.1f} s"
        )
    theirs = seconds(lambda: list(pairwise_distances_chunked(X.values, reduce_func=lambda d, _: d.max(1))))
    compare("distance, 60,000, reduced on two small workers", ours, theirs, "scikit-learn chunked", 1)


def million():
    X = curves("brownian", 100_000)
    large = curves("brownian", 1_000_000)
    tenth, chunked, whole = in_turns(
        lambda: X.fda.neighbors(k=64, dim="t"),
        lambda: X.chunk(sample=10_000).fda.neighbors(k=64, dim="t").compute(),
        lambda: large.fda.neighbors(k=64, dim="t"),
        patience=60,
    )
    compare("neighbors, 100,000 in 10 chunks, threaded", chunked, tenth, "in memory", 1 / 1.5)
    compare("neighbors, 1,000,000", whole, tenth, "100,000", 1 / 25)
    peak = peak_gigabytes("curves('brownian', 1_000_000).fda.neighbors(k=64, dim='t')")
    print(f"  peak {peak:.2f} GB, target 4")


def cells():
    from sklearn.neighbors import KNeighborsRegressor

    def gridded(n, seed):
        flat = curves("brownian", 2000 * n, 24, seed)
        return xr.DataArray(
            flat.values.reshape(2000, n, 24), dims=("cell", "sample", "t"), coords={"t": flat.t}
        )

    X = gridded(1000, 0)
    y = response(X)
    for queries in (100, 1000):
        at = gridded(queries, 2)

        def loop(at=at):
            for values, target, new in zip(X.values, y.values, at.values):
                KNeighborsRegressor(30).fit(values, target).predict(new)

        times = in_turns(lambda at=at: X.fda.knn_local_linear(y, at, sample_dim="sample", **STATED), loop)
        compare(f"2,000 cells x 1,000 curves, {queries} queries each", *times, "scikit-learn loop", 2)


def lazy_prediction(count):
    X = curves("brownian", 10_000)
    model = X.fda.fit(response(X), "local_linear", **STATED)
    steps = dask.array.random.default_rng(0).standard_normal((count, 100), chunks=(10_000, 100))
    at = xr.DataArray(steps.map_blocks(np.cumsum, axis=1) / 10, dims=X.dims, coords={"t": X.t})
    began = time.perf_counter()
    with dask.config.set(scheduler=lambda *args, **kwargs: sys.exit("something was computed")):
        return model.predict(at), time.perf_counter() - began


def queries():
    built = fresh("from scale import *; print(lazy_prediction(10_000_000)[1])")
    print(f"10 million queries: lazy result built in {built:.2f} s, target 2")
    for count in (1_000_000, 10_000_000):
        began = time.perf_counter()
        peak = peak_gigabytes(f"from scale import *; lazy_prediction({count})[0].mean().compute()")
        print(f"  {count:,} computed in {time.perf_counter() - began:.0f} s, peak {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["cells", "million", "queries", "matrices", "collection"]:
        globals()[section]()
