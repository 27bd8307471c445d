"""fpca, fpls, depth and outliers beside scikit-fda and fdars: first the answers, then the times.

Run ``python tests/benchmarks/explore.py``.
"""

import subprocess
import sys

import fdars
import numpy as np
import skfda
from scipy.integrate import simpson
from skfda.exploratory.depth import IntegratedDepth, ModifiedBandDepth
from skfda.exploratory.outliers import BoxplotOutlierDetector, OutliergramOutlierDetector
from skfda.preprocessing.dim_reduction import FPCA, FPLS
from timing import compare, curves, response, seconds

import fxr

COMPONENTS = 5
CURVES = 20_000
PATIENCE = 10  # seconds for a peer whose time grows as the square of the number of curves


def their_pls(grid, y):
    # The default mode gives one component for one response.
    return FPLS(COMPONENTS, _deflation_mode="reg").fit(grid, y.values[:, None]).transform(grid)


def check():
    """A weight that turns our trapezoid rule into their Simpson's rule leaves only rounding."""
    X = curves("brownian", 400, 101)
    X[:3] *= 4
    X[3:6] = curves("noise", 3, 101, seed=1)
    y, t, grid = response(X), X.t.values, skfda.FDataGrid(X.values, X.t.values)
    to_simpson = simpson(np.eye(len(t)), x=t) / np.trapezoid(np.eye(len(t)), t)

    def ours(weight):
        metric = fxr.metrics.L2(weight)
        pcs = fxr.fpca(X, COMPONENTS, dim="t", metric=metric)
        return {
            "fpca scores": pcs.scores,
            "fpca variance": pcs.variance,
            "fpls scores": fxr.fpls(X, y, COMPONENTS, metric=metric).scores,
            "modified band depth": fxr.depth(X, dim="t", weight=weight),
            "Fraiman-Muniz depth": fxr.depth(X, dim="t", weight=weight, method="fraiman_muniz"),
            "boxplot outliers": fxr.outliers(X, dim="t", weight=weight),
            "outliergram outliers": fxr.outliers(X, dim="t", weight=weight, method="outliergram"),
        }

    pca = FPCA(COMPONENTS)
    theirs = [
        pca.fit_transform(grid),
        pca.explained_variance_,
        their_pls(grid, y),
        ModifiedBandDepth()(grid),
        IntegratedDepth()(grid),
        BoxplotOutlierDetector().fit_predict(grid) < 0,
        OutliergramOutlierDetector().fit_predict(grid) < 0,
    ]
    for (name, same_rule), default, expected in zip(ours(to_simpson).items(), ours(None).values(), theirs):
        gaps = [gap(result.values, expected) for result in (same_rule, default)]
        print(f"{name:<22} differs from scikit-fda by {gaps[0]:.1e} with its rule, {gaps[1]:.1e} with ours")
        assert gaps[0] < 1e-8, name


def gap(ours, theirs):
    """The share of flags that differ, or the largest difference over the largest value, signs aside."""
    if ours.dtype == bool:
        assert theirs.any()
        return np.mean(ours != theirs)
    return abs(ours * np.sign((ours * theirs).sum(0)) - theirs).max() / abs(theirs).max()


def in_own_process(job):
    """A peer's time, or None if it runs out of patience."""
    try:
        run = subprocess.run(
            [sys.executable, __file__, job], timeout=PATIENCE, capture_output=True, check=True
        )
    except subprocess.TimeoutExpired:
        return None
    return float(run.stdout)


def race(X):
    y, values, t = response(X), X.values, X.t.values
    grid = skfda.FDataGrid(values, t)
    jobs = {
        "fpca": (
            lambda: fxr.fpca(X, COMPONENTS, dim="t"),
            lambda: FPCA(COMPONENTS).fit_transform(grid),
            lambda: fdars.regression.fpca(values, t, COMPONENTS),
        ),
        "fpls": (
            lambda: fxr.fpls(X, y, COMPONENTS),
            lambda: their_pls(grid, y),
            lambda: fdars.regression.fpls(values, t, y.values, COMPONENTS),
        ),
        "depth, modified band": (
            lambda: fxr.depth(X, dim="t"),
            lambda: ModifiedBandDepth()(grid),
            lambda: fdars.depth.modified_band_1d(values, values),
        ),
        "depth, Fraiman-Muniz": (
            lambda: fxr.depth(X, dim="t", method="fraiman_muniz"),
            lambda: IntegratedDepth()(grid),
            lambda: fdars.depth.fraiman_muniz_1d(values, values),
        ),
        "outliers, boxplot": (
            lambda: fxr.outliers(X, dim="t"),
            lambda: BoxplotOutlierDetector().fit_predict(grid),
            lambda: fdars.depth.functional_boxplot(values),
        ),
        "outliers, outliergram": (
            lambda: fxr.outliers(X, dim="t", method="outliergram"),
            lambda: OutliergramOutlierDetector().fit_predict(grid),
            "outliergram",
        ),
    }
    for name, (ours, *peers) in jobs.items():
        ours()
        own = seconds(ours, 9, patience=1)
        times = [
            in_own_process(job) if isinstance(job, str) else seconds(job, 9, patience=1) for job in peers
        ]
        best, peer = min((time, peer) for time, peer in zip(times, ("scikit-fda", "fdars")) if time)
        compare(f"{name}, {CURVES:,} curves", own, best, peer, 2)


if __name__ == "__main__":
    brownian = curves("brownian", CURVES)
    if sys.argv[1:] == ["outliergram"]:
        print(seconds(lambda: fdars.outliers.outliergram(brownian.values), 1))
    else:
        check()
        race(brownian)
