"""Small labelled inputs for the tests of the estimators."""

import numpy as np
import xarray as xr


def curves(values, t=None):
    values = np.asarray(values)
    t = np.linspace(0, 1, values.shape[-1]) if t is None else t
    return xr.DataArray(values, {"sample": np.arange(len(values)), "t": t}, ("sample", "t"), name="x")


def levels(values, t=(0, 0.5, 1), dtype=float):
    """Constant curves."""
    return curves(np.repeat(np.asarray(values, dtype)[:, None], len(t), axis=1), np.asarray(t))


def response(values):
    return xr.DataArray(np.asarray(values, float), {"sample": np.arange(len(values))}, "sample", name="y")


def problem(n=40, queries=5, points=15, seed=0):
    """Random walks on an uneven grid, a noisy nonlinear response, and new curves."""
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.5, 1.5, points)) / points
    walks = rng.standard_normal((n + queries, points)).cumsum(axis=1) / np.sqrt(points)
    y = np.sin(2 * walks[:n].mean(axis=1)) + walks[:n, -1] + 0.2 * rng.standard_normal(n)
    return curves(walks[:n], t), response(y), curves(walks[n:], t)
