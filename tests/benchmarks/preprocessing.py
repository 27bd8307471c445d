"""Preprocessing beside the SciPy or NumPy call that does the same job, and the cost of exclusion rules."""

import numpy as np
import xarray as xr
from scipy.interpolate import make_interp_spline, make_smoothing_spline
from scipy.signal import savgol_filter
from scipy.stats import zscore
from timing import compare, curves, in_turns

import fxr

NO_SLOWER = 1 / 1.2


def beside(job, ours, theirs, peer, target=NO_SLOWER):
    compare(job, *in_turns(ours, theirs), peer, target)


def on_one_grid(n, points):
    X, size = curves("brownian", n, points), f"{n:,} x {points:,}"
    t, values, grid = X.t.values, X.values, np.linspace(0, 1, points + 7)
    beside(
        f"smooth, Savitzky-Golay of 11, {size}",
        lambda: fxr.smooth(X, "savgol", window=11, dim="t"),
        lambda: savgol_filter(values, 11, 2),
        "savgol_filter",
    )
    beside(
        f"derivative, window of 11, {size}",
        lambda: fxr.derivative(X, window=11, dim="t"),
        lambda: savgol_filter(values, 11, 3, deriv=1, delta=t[1]),
        "savgol_filter",
    )
    beside(
        f"smooth, spline with a stated penalty, {size}",
        lambda: fxr.smooth(X, penalty=1e-5, dim="t"),
        lambda: make_smoothing_spline(t, values.T, lam=1e-5)(t),
        "make_smoothing_spline",
    )
    beside(f"snv, {size}", lambda: fxr.snv(X, dim="t"), lambda: zscore(values, axis=1), "zscore")
    beside(
        f"interp, {size}",
        lambda: fxr.interp(X, t=grid),
        lambda: make_interp_spline(t, values, k=1, axis=1)(grid),
        "make_interp_spline",
    )


def by_gcv(n):
    X = curves("brownian", n)
    beside(
        f"smooth, spline by GCV, {n} x 100",
        lambda: fxr.smooth(X, dim="t"),
        lambda: [make_smoothing_spline(X.t.values, row)(X.t.values) for row in X.values],
        "make_smoothing_spline",
    )


def ragged(n=100_000, levels=100):
    """Profiles of 50 to 100 uneven levels, padded with NaN and stored in float32, as in an Argo file."""
    rng = np.random.default_rng(0)
    pressure = np.cumsum(rng.uniform(2, 38, (n, levels)), axis=1).astype(np.float32)
    pressure[np.arange(levels) >= rng.integers(levels // 2, levels + 1, (n, 1))] = np.nan
    temperature = 20 * np.exp(-pressure / 500) + rng.normal(0, 0.1, pressure.shape).astype(np.float32)
    profiles = xr.DataArray(temperature, {"p": (("cast", "level"), pressure)}, ("cast", "level"))
    grid = np.linspace(10, 2000, levels)

    def loop():
        out = np.empty((n, len(grid)), np.float32)
        for i, (p, values) in enumerate(zip(pressure, temperature)):
            known = np.isfinite(p) & np.isfinite(values)
            out[i] = np.interp(grid, p[known], values[known], left=np.nan, right=np.nan)
        return out

    def ours():
        return fxr.interp(profiles, p=grid, dim="level")

    agree = np.isclose(ours(), loop(), rtol=0, atol=1e-3, equal_nan=True)
    assert agree.mean() > 1 - 1e-6  # we keep an end that misses the grid only by float32 rounding
    beside(f"interp, {n:,} ragged profiles", ours, loop, "numpy.interp loop", 10)


def rules(n=100_000):
    """Four scans of each core, so that the excluded curves are the nearest ones; and a curve an hour."""
    core = np.arange(n) // 4
    X = curves("brownian", n // 4)[core] + 0.01 * curves("white", n)
    X = X.assign_coords(core=("sample", core), date=("sample", xr.date_range("2000", periods=n, freq="h")))
    for rule in (fxr.exclude.same("core"), fxr.exclude.within("date", "1D")):
        beside(
            f"neighbors, {rule!r}, {n:,} x 100",
            lambda rule=rule: fxr.neighbors(X, k=64, exclude=rule, dim="t"),
            lambda: fxr.neighbors(X, k=64, dim="t"),
            "no rule",
            1 / 1.5,
        )


if __name__ == "__main__":
    on_one_grid(100_000, 100)
    on_one_grid(5_000, 1_700)
    by_gcv(50)
    ragged()
    rules()
