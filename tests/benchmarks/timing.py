"""What every benchmark shares: curves to time on, a stopwatch and one line of output a job."""

import time
from functools import cache

import numpy as np
import xarray as xr


def curves(kind, n, points=100, seed=0):
    """Brownian motion, 40 cosines of amplitude j^-2, or white noise, on [0, 1]."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, points)
    if kind == "smooth":
        j = np.arange(1, 41)[:, None]
        values = rng.standard_normal((n, 40)) @ (np.cos(np.pi * j * t) / j**2)
    else:
        values = rng.standard_normal((n, points))
    if kind == "brownian":
        np.cumsum(values, axis=1, out=values)
        values /= np.sqrt(points)
    return xr.DataArray(values, dims=("sample", "t"), coords={"t": t})


def response(X, seed=1):
    """A smooth function of the curves, plus noise."""
    signal = np.sin(2 * X.mean("t")) + X.isel(t=X.sizes["t"] // 2, drop=True) ** 2
    return signal + 0.3 * np.random.default_rng(seed).standard_normal(signal.shape)


@cache
def warm_up():
    """Load the compiled code, which ``speed.py startup`` times apart."""
    import fxr  # noqa: F401

    X = curves("brownian", 5000)
    X.fda.knn_local_linear(response(X))
    X.fda.cond_cdf(response(X), X[:9])


def seconds(job, repeats=3, patience=3.0):
    """The best of a few runs. A job that has used up ``patience`` seconds is not run again."""
    warm_up()
    time.sleep(0.1)  # until the last job's BLAS and OpenMP threads have stopped spinning
    times = []
    while len(times) < repeats and sum(times) < patience:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def in_turns(*jobs, patience=8.0):
    """The best time of each job over two to four rounds, so that a slow spell of the machine hits all."""
    rounds, began = [], time.perf_counter()
    while len(rounds) < 2 or (len(rounds) < 4 and time.perf_counter() - began < patience):
        rounds.append([seconds(job, 50, 0.15) for job in jobs])
    return np.min(rounds, axis=0)


def compare(job, ours, theirs, peer, target):
    """Print our time beside a peer's. ``target`` is the speed-up wanted: 0.25 means within four times."""
    verdict = "" if theirs / ours >= target else "  MISSED"
    ratio = f"{theirs / ours:.2f}x, target {target:.3g}x{verdict}"
    print(f"{job:<58} {ours:9.4f} s | {peer} {theirs:.4f} s | {ratio}", flush=True)
