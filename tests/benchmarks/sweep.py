"""Every public function, through each interface, on awkward inputs, beside a peer. About 15 minutes.

Name sections to run only those: ``python tests/benchmarks/sweep.py inputs latency``. Searches are compared
with the quicker of faiss (flat, float32) and scikit-learn, doing the least that the job needs: the search
and a plain mean. Each of our times is the whole call, labels and index building included.
"""

import os
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import xarray as xr
from scipy.signal import savgol_filter
from scipy.stats import rankdata
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA as SkPCA
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from timing import compare, curves, in_turns, response, seconds

import fxr
from fxr.beta import pca
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Embedding, Fourier, Lp, Projection

K = 32
STATED = {"k": K, "metric": L2(), "beta": pca(1)}
RATIOS = {}


def race(job, ours, peers, target=2):
    """``peers`` maps a name to a function; the quickest counts."""
    ours, *times = in_turns(ours, *peers.values())
    theirs, peer = min(zip(times, peers))
    compare(job, ours, theirs, peer, target)
    RATIOS[job] = theirs / ours, target


def by_faiss(values, queries):
    index = faiss.IndexFlatL2(values.shape[1])
    index.add(np.ascontiguousarray(values, np.float32))
    return index.search(np.ascontiguousarray(queries, np.float32), K)[1]


def by_sklearn(values, queries, **options):
    return NearestNeighbors(n_neighbors=K, **options).fit(values).kneighbors(queries, return_distance=False)


def searches(X, at, then=lambda index: index, embed=lambda both: both):
    def run(search):
        return then(search(*embed([one.transpose("sample", ...).values for one in (X, at)])))

    peers = {"scikit-learn": lambda: run(lambda a, b: by_sklearn(a, b, algorithm="brute"))}
    return peers | ({"faiss": lambda: run(by_faiss)} if X.sizes["sample"] > 50 else {})


def split(X, queries):
    return X.isel(sample=slice(queries, None)), X.isel(sample=slice(queries))


def soil_spectra(n):
    """Mixtures of real spectra, with noise."""
    real = xr.load_dataset(Path(os.environ["FXR_TEST_DATA"], "curves", "nirsoil.nc")).absorbance
    rng = np.random.default_rng(5)
    a, b, share = rng.integers(0, len(real), n), rng.integers(0, len(real), n), rng.beta(1, 8, (n, 1))
    values = (1 - share) * real.values[a] + share * real.values[b] + rng.normal(0, 1e-3, (n, real.shape[1]))
    return xr.DataArray(values, dims=("sample", "t"), coords={"t": real.wavelength.values})


def awkward_inputs():
    for n, queries, points in [(50, 50, 100), (5000, 1, 100), (5000, 5000, 12), (5000, 5000, 100),
                               (5000, 2000, 700), (5000, 1000, 3000), (200_000, 1, 100),
                               (200_000, 5000, 12), (200_000, 5000, 100)]:  # fmt: skip
        yield f"{n:,} x {points}, {queries:,} at", *split(curves("brownian", n + queries, points, 7), queries)
    X, at = split(curves("brownian", 25_000, seed=8), 5000)
    yield "20,000 float32", X.astype("f4"), at.astype("f4")
    yield "20,000 transposed", *(one.T.copy(data=np.ascontiguousarray(one.values.T)) for one in (X, at))
    yield "20,000 half identical", *(one.where(one.sample % 2 == 0, 0) for one in (X, at))
    if "FXR_TEST_DATA" in os.environ:
        yield "75,000 soil spectra, 5,000 at", *split(soil_spectra(80_000), 5000)


def estimators(name, X, at):
    y, target = response(X), 2 if X.sizes["sample"] >= 5000 else 1
    levels, fda, given = np.linspace(-1, 3, 20), X.fda, y.values
    jobs = {
        "neighbors": (lambda: fda.neighbors(at, k=K, dim="t"), lambda i: i),
        "knn_local_linear": (lambda: fda.knn_local_linear(y, at, **STATED), lambda i: given[i].mean(1)),
        "cond_cdf": (
            lambda: fda.cond_cdf(y, at, threshold=levels, k=K, metric=L2()),
            lambda i: (given[i][..., None] <= levels).mean(1),
        ),
    }
    for job, (ours, then) in jobs.items():
        race(f"{job}, {name}", ours, searches(X, at, then), target)


def inputs():
    for case in awkward_inputs():
        estimators(*case)


def metrics():
    X, at = split(curves("brownian", 25_000, seed=9), 5000)
    y, waves = response(X), np.cos(np.outer(X.t, np.arange(9)))

    def each(function):
        return lambda both: [function(values) for values in both]

    def learnt(model):
        return lambda both: each(model.fit(both[0], y.values).transform)(both)

    embeddings = {
        Derivative(1): each(lambda v: savgol_filter(v, 11, 3, deriv=1)),
        PCA(10): learnt(SkPCA(10)),
        PLS(5): learnt(PLSRegression(5)),
        Fourier(9): each(lambda v: v @ waves),
        Projection(np.cos): each(lambda v: v @ waves[:, 1:2]),
        SNV(): each(lambda v: (v - v.mean(1, keepdims=True)) / v.std(1, keepdims=True)),
        Embedding(np.tanh): each(np.tanh),
    }
    for metric, embed in embeddings.items():
        peers = searches(X, at, embed=embed)
        race(f"neighbors, 20,000, {metric}", lambda m=metric: X.fda.neighbors(at, k=K, metric=m, y=y), peers)
    at = at[:300]
    for p in (1, 3, 1.5, np.inf):
        peers = {
            "scikit-learn": lambda p=p: by_sklearn(X.values, at.values, p=p, algorithm="brute", n_jobs=-1)
        }
        race(
            f"neighbors, 20,000, Lp({p})", lambda p=p: X.fda.neighbors(at, k=K, metric=Lp(p), dim="t"), peers
        )


def functions():
    for n in (5000, 200_000):
        X, at = split(curves("brownian", n + 1000, seed=10), 1000)
        toolkit(X, at if n == 5000 else at[:200])


def toolkit(X, at):
    y, fda, v, t, n = response(X), X.fda, X.values, X.t.values, len(X)
    labels, few = y > y.median(), {"dim": "t"}
    series = xr.DataArray(v.ravel(), coords={"time": np.arange(v.size).astype("M8[h]")})

    def pairs():
        return pairwise_distances(at.values, v)

    def graph():
        return NearestNeighbors(n_neighbors=K).fit(v).kneighbors_graph(at.values).toarray()

    def ranks():
        rank = rankdata(v, axis=0)
        return ((rank - 1) * (n - rank)).mean(1)

    def standardised():
        return (v - v.mean(1, keepdims=True)) / v.std(1, keepdims=True)

    searching = {
        "distance": (lambda: fda.distance(at, **few), {"scikit-learn": pairs}),
        "weights": (lambda: fda.weights(at, k=K, **few), {"scikit-learn graph": graph}),
        "small_ball": (
            lambda: fda.small_ball(at, bandwidth=0.3, **few),
            {"scikit-learn": lambda: (pairs() < 3).mean(1)},
        ),
        "kernel_regression": (
            lambda: fda.kernel_regression(y, at, k=K, metric=L2()),
            searches(X, at, y.values.take),
        ),
        "cond_quantile": (
            lambda: fda.cond_quantile(y, at, q=[0.1, 0.9], k=K, metric=L2()),
            searches(X, at, lambda i: np.quantile(y.values[i], [0.1, 0.9], axis=1)),
        ),
        "cond_cdf, Goldenshluger-Lepski": (
            lambda: fda.cond_cdf(y, at, metric=L2()),
            {
                "scikit-learn, same 2,000 neighbours": lambda: (
                    KNeighborsClassifier(2000).fit(v, labels).predict_proba(at.values)
                )
            },
        ),
    }
    others = {
        "norm": (lambda: fda.norm(**few), {"NumPy": lambda: np.sqrt(np.trapezoid(v**2, t))}),
        "inner": (lambda: fda.inner(at[0], **few), {"NumPy": lambda: np.trapezoid(v * at.values[0], t)}),
        "derivative": (lambda: fda.derivative(**few), {"SciPy": lambda: savgol_filter(v, 11, 3, deriv=1)}),
        "snv": (lambda: fda.snv(**few), {"NumPy": standardised}),
        "interp": (lambda: fda.interp(t=t[1:] - 0.005), {"xarray": lambda: X.interp(t=t[1:] - 0.005)}),
        "windows": (
            lambda: series[:n].fda.windows(time=24),
            {"xarray": lambda: series[:n].rolling(time=24).construct("lag").copy()},
        ),
        "periods": (lambda: series[:n].fda.periods(time="day"), {"pandas": lambda: by_pivot(series[:n])}),
        "fpca": (lambda: fda.fpca(5, **few), {"scikit-learn": lambda: SkPCA(5).fit_transform(v)}),
        "fpls": (
            lambda: fda.fpls(y, 5),
            {"scikit-learn": lambda: PLSRegression(5).fit_transform(v, y.values)},
        ),
        "depth": (lambda: fda.depth(**few), {"SciPy ranks": ranks}),
        "outliers": (lambda: fda.outliers(**few), {"SciPy ranks": ranks}),
    }
    for target, jobs in ((2, searching), (1, others)):
        for name, (ours, peers) in jobs.items():
            race(f"{name}, {n:,}", ours, peers, target)


def by_pivot(series):
    values = series.to_series()
    return values.set_axis([values.index.normalize(), values.index.hour]).unstack()


def interfaces():
    from fxr.sklearn import Regressor

    X, at = split(curves("brownian", 60_000, seed=11), 10_000)
    y = response(X)
    peers = searches(X, at, lambda i: y.values[i].mean(1))
    halves = [xr.Dataset({"a": one[:, :50], "b": one[:, 50:].rename(t="s")}) for one in (X, at)]
    cells = [one.coarsen(sample=len(one) // 10).construct(sample=("cell", "sample")) for one in (X, y, at)]
    by_cell = {
        name: lambda name=name: [searches(a, b)[name]() for a, b in zip(cells[0], cells[2])] for name in peers
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.nc")
        X.fda.fit(y, "local_linear", **STATED).to_netcdf(path)
        jobs = {
            "in memory": lambda: X.fda.knn_local_linear(y, at, **STATED),
            "threaded dask": lambda: (
                X.chunk(sample=5000).fda.knn_local_linear(y, at.chunk(sample=2500), **STATED).compute()
            ),
            "Dataset": lambda: halves[0].fda.knn_local_linear(y, halves[1], dim=["t", "s"], **STATED),
            "opened from a file": lambda: fxr.open_model(path).predict(at),
            "scikit-learn": lambda: (
                Regressor(method="local_linear", **STATED).fit(X.values, y.values).predict(at.values)
            ),
        }
        for name, ours in jobs.items():
            race(f"local linear, 50,000, {name}", ours, peers)
    race(
        "local linear, 10 cells of 5,000",
        lambda: cells[0].fda.knn_local_linear(*cells[1:], sample_dim="sample", **STATED),
        by_cell,
    )


def latency():
    X = curves("brownian", 50, seed=12)
    y = response(X)
    calls = {
        "distance": lambda: X.fda.distance(dim="t"),
        "neighbors": lambda: X.fda.neighbors(k=K, dim="t"),
        "knn_local_linear": lambda: X.fda.knn_local_linear(y, **STATED),
        "cond_cdf": lambda: X.fda.cond_cdf(y, threshold=[0, 1], metric=L2()),
    }
    for name, call in calls.items():
        print(f"{name} on 50 curves: {1000 * seconds(call, 50):.1f} ms, target 5")
    X, at = split(curves("brownian", 100_001, seed=13), 1)
    y = response(X)
    peer = KNeighborsRegressor(K).fit(X.values, y.values)
    print(f"scikit-learn's kNN, one query: {1000 * seconds(lambda: peer.predict(at.values), 20):.1f} ms")
    for name, model in [("local linear", X.fda.fit(y, "local_linear", **STATED)), ("default", X.fda.fit(y))]:
        for ask in (model.predict, model.interval):
            took = 1000 * seconds(lambda ask=ask: ask(at), 30, 20)
            print(f"one query to {ask.__name__} of the {name} model on 100,000: {took:.1f} ms, target 5")


def growth():
    """From 20,000 curves to 200,000, all left out in turn."""
    data = [(X, response(X)) for X in (curves("brownian", n, seed=14) for n in (20_000, 200_000))]
    jobs = {
        "knn_local_linear": lambda X, y: X.fda.knn_local_linear(y, **STATED),
        "knn_local_linear, half identical": lambda X, y: X.where(X.sample % 2 == 0, 0).fda.knn_local_linear(
            y, **STATED
        ),
        "cond_quantile": lambda X, y: X.fda.cond_quantile(y, q=0.5, k=K, metric=L2()),
        "cond_quantile, half identical": lambda X, y: X.where(X.sample % 2 == 0, 0).fda.cond_quantile(
            y, q=0.5, k=K, metric=L2()
        ),
        "fit": lambda X, y: X.fda.fit(y),
        "classify": lambda X, y: X.fda.classify(y > 0.5, X[:1000]),
        "forecast": lambda X, y: xr.DataArray(y.values, coords={"i": range(len(y))}).fda.forecast(
            dim="i", lead=3, window=12
        ),
    }
    for name, job in jobs.items():
        runs = [partial(job, *pair) for pair in data]
        (small, large), (less, more) = in_turns(*runs), map(megabytes, runs)
        print(f"{name}: {small:.2f} s to {large:.2f} s, {large / small:.1f}x", end="; ")
        print(f"{less:.0f} MB to {more:.0f} MB, {more / less:.1f}x")


def megabytes(job):
    """The peak of what Python and NumPy allocate."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    for section in sys.argv[1:] or ["inputs", "metrics", "functions", "interfaces", "latency", "growth"]:
        globals()[section]()
    print("Furthest below target:")
    for job in sorted(RATIOS, key=lambda job: RATIOS[job][0] / RATIOS[job][1])[:8]:
        print(f"  {job}: {RATIOS[job][0]:.2f}x")
