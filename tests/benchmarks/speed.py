"""The search and both papers' estimators beside their peers, in memory. About five minutes.

Name sections to run only those: ``python tests/benchmarks/speed.py search startup``.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info
from timing import compare, curves, in_turns, response, seconds

import fxr
from fxr.beta import pca
from fxr.exclude import same
from fxr.metrics import L2, Lp

EVERY_K = {"k": range(2, 101), "metric": L2(), "beta": pca(1)}


def by_faiss(X):
    import faiss

    values = np.ascontiguousarray(X.values, np.float32)
    index = faiss.IndexFlatL2(values.shape[1])
    index.add(values)
    for start in range(0, len(values), 4096):  # quicker than all at once
        index.search(values[start : start + 4096], 65)


def fresh(code, **environment):
    """What a script prints from a new process."""
    options = {"cwd": Path(__file__).parent, "env": os.environ | environment, "text": True}
    return float(subprocess.check_output([sys.executable, "-c", code], **options))


def peak_gigabytes(code):
    # VmHWM starts afresh in a new program; ru_maxrss would inherit this process's peak.
    report = "print(next(s for s in open('/proc/self/status') if 'VmHWM' in s).split()[1])"
    return fresh(f"from speed import *\n{code}\n{report}") * 1024 / 1e9


def search():
    import faiss  # noqa: F401

    # faiss bundles an old OpenBLAS, which is three times slower on a processor that it does not know.
    kernels = {library["architecture"] for library in threadpool_info() if "architecture" in library}
    print(f"BLAS kernels: {kernels}. If they differ, set OPENBLAS_CORETYPE to the best.")
    X = curves("brownian", 100_000).assign_coords(core=("sample", np.arange(100_000) // 4))
    y, nearest = response(X), partial(fxr.neighbors, k=64, dim="t")
    ours, ruled, fit, theirs = in_turns(
        partial(nearest, X),
        partial(nearest, X, exclude=same("core")),
        partial(fxr.knn_local_linear, X, y, **EVERY_K),
        partial(by_faiss, X),
        patience=45,
    )
    compare("neighbors, 100,000 brownian", ours, theirs, "faiss", 10)
    compare("neighbors excluding groups of 4", ruled, ours, "no rule", 1 / 1.5)
    compare("knn_local_linear, every k to 100, 100,000", fit, theirs, "faiss search", 5)
    for kind, target in [("smooth", 18), ("white", 1)]:
        X = curves(kind, 100_000)
        ours, theirs = in_turns(partial(nearest, X), partial(by_faiss, X), patience=45)
        compare(f"neighbors, 100,000 {kind}", ours, theirs, "faiss", target)
    code = "X = curves('brownian', 100_000); X.fda.knn_local_linear(response(X), **EVERY_K)"
    print(f"knn_local_linear, 100,000: peak {peak_gigabytes(code):.2f} GB, target 1")


def regression():
    from fdars.regression import fregre_np_cv
    from skfda import FDataGrid
    from skfda.ml.regression import KNeighborsRegressor
    from sklearn.model_selection import GridSearchCV

    X = curves("brownian", 5000)
    y = response(X)
    theirs = seconds(lambda: fregre_np_cv(X.values, y.values, X.t.values))
    ours = seconds(lambda: X.fda.knn_local_linear(y, **EVERY_K), 10)
    compare("knn_local_linear, every k to 100, 5,000", ours, theirs, "fdars", 40)

    X, y, at = X[:2000], y[:2000], curves("brownian", 500, seed=2)

    def tuned_knn():
        grid = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": range(5, 101, 5)}, cv=5)
        grid.fit(FDataGrid(X.values, X.t.values), y.values).predict(FDataGrid(at.values, X.t.values))

    ours = seconds(lambda: X.fda.knn_local_linear(y, at, **EVERY_K), 10)
    compare("knn_local_linear, 2,000 curves, 500 queries", ours, seconds(tuned_knn), "scikit-fda", 50)


def distances():
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise_distances

    X = curves("brownian", 5000)
    ours, theirs = in_turns(lambda: X.fda.distance(dim="t"), lambda: pairwise_distances(X.values))
    compare("distance, L2, 5,000", ours, theirs, "scikit-learn", 2)
    ours = seconds(lambda: X.fda.distance(metric=Lp(1), dim="t"), 10)
    compare("distance, L1, 5,000", ours, seconds(lambda: cdist(X.values, X.values, "cityblock")), "cdist", 4)

    X, at = curves("brownian", 20_000), curves("brownian", 1000, seed=2)
    y = response(X)
    ours, theirs = in_turns(
        lambda: X.fda.cond_cdf(y, at, metric=L2()), lambda: pairwise_distances(at.values, X.values)
    )
    compare("cond_cdf, 20,000 curves, 1,000 queries", ours, theirs, "scikit-learn distances", 1 / 4)


def startup():
    clock = "import time; began = time.perf_counter(); {}; print(time.perf_counter() - began)"
    added = min(fresh("import xarray; " + clock.format("import fxr")) for _ in range(3))
    print(f"import fxr adds {added:.3f} s to xarray, target 0.2")
    data = "import fxr; from timing import *; X = curves('brownian', 5000); y = response(X); "
    call = data + clock.format("X.fda.knn_local_linear(y)")
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (fresh(call, NUMBA_CACHE_DIR=cache) for _ in range(4))
    print(f"first call ever {first:.1f} s, target 15; in a later process {min(later):.2f} s, target 1.5")


if __name__ == "__main__":
    for section in sys.argv[1:] or ["search", "regression", "distances", "startup"]:
        globals()[section]()
