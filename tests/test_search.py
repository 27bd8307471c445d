"""The pruned search returns what direct float64 differences do, on input built to fool it."""

import numpy as np
import pytest
import reference
from builders import curves
from numpy.testing import assert_allclose, assert_array_equal

from fxr.metrics import L2, Lp

N = 3600


@pytest.fixture(autouse=True)
def always_screen(monkeypatch):
    """Searches this small would otherwise measure every pair."""
    monkeypatch.setattr("fxr._numeric.index.screening_pays", lambda *args: True)


def walks(rng, n=N, points=24):
    return rng.standard_normal((n, points)).cumsum(axis=1)


def duplicates(rng):
    return np.where(rng.random((N, 1)) < 0.6, 1.5, walks(rng))


INPUTS = {
    "random walks": walks,
    "white noise": lambda rng: rng.standard_normal((N, 60)),
    "tight clusters far apart": lambda rng: 1e6 * walks(rng, 5)[rng.integers(5, size=N)] + 1e-4 * walks(rng),
    "scale 1e-12": lambda rng: 1e-12 * walks(rng),
    "scale 1e12": lambda rng: 1e12 * walks(rng),
    "below float32's range": lambda rng: 1e-60 * walks(rng),
    "above float32's range": lambda rng: 1e60 * walks(rng),
    "every scale at once": lambda rng: walks(rng) * 10 ** rng.uniform(-12, 12, (N, 1)),
    "offset 1e8": lambda rng: 1e8 + walks(rng),
    "one wild curve": lambda rng: np.vstack([np.full(24, 1e30), walks(rng)]),
    "thousands of duplicates": duplicates,
    "all identical": lambda rng: np.ones((N, 8)),
    "rank one": lambda rng: rng.standard_normal((N, 1)) * walks(rng, 1),
    "near twins": lambda rng: np.repeat(walks(rng, N // 30), 30, axis=0) + 1e-7 * walks(rng),
    "on a sphere": lambda rng: np.vstack(
        [np.zeros(24), np.sign(walks(rng)) * (1 + 1e-8 * rng.random((N, 1)))]
    ),
    "float32": lambda rng: (1000 + walks(rng)).astype("float32"),
    "a last bin that is short": lambda rng: walks(rng, 1100, 389),
    "wide and shuffled": lambda rng: rng.permutation(walks(rng, 1100, 300), axis=1),
    "wide, and some rough": lambda rng: np.vstack([walks(rng, 900, 400), 9 * rng.normal(size=(200, 400))]),
    "2 points": lambda rng: walks(rng, points=2),
    "5000 points": lambda rng: walks(rng, 1100, 5000),
}


def check(found, direct):
    """The same curves in the same order, except where rounding alone separates two distances."""
    order = np.argsort(direct, axis=1, kind="stable")[:, : found.sizes["neighbor"]]
    nearest, index = np.take_along_axis(direct, order, axis=1), found["index"].values
    assert_allclose(found.distance, nearest, rtol=1e-11)
    assert_allclose(np.take_along_axis(direct, index, axis=1), nearest, rtol=1e-11)
    assert_array_equal(index[nearest == 0], order[nearest == 0])
    assert all(len(set(row)) == len(row) for row in index)


def direct_distances(X, rows, p=2):
    values = X.values.astype(float)
    return reference.distances(values[rows], values, X.t.values, p)


@pytest.mark.parametrize("name", INPUTS)
def test_neighbours_of_every_curve(name):
    X = curves(INPUTS[name](np.random.default_rng(0)))
    rows = np.linspace(0, len(X) - 1, 5 if name == "5000 points" else 130).astype(int)
    direct = direct_distances(X, rows)
    check(X.fda.neighbors(X[rows], k=40, dim="t"), direct)
    assert_allclose(X.fda.distance(X[rows], dim="t"), direct, rtol=1e-9)
    direct[np.arange(len(rows)), rows] = np.inf
    check(X.fda.neighbors(k=17, dim="t").isel(sample=rows), direct)


@pytest.mark.parametrize("chunks", [{"sample": 700}, {"sample": (1, 3099, 0, 500), "t": 7}])
@pytest.mark.parametrize("name", ["tight clusters far apart", "offset 1e8", "thousands of duplicates"])
def test_any_chunks(name, chunks, monkeypatch):
    monkeypatch.setattr("fxr._chunked.blocks.HELD_BYTES", 0)  # so that blocks are searched and merged
    monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * 24 * 1500)
    X, rows = curves(INPUTS[name](np.random.default_rng(1))), np.arange(0, N, 25)
    found = X.chunk(chunks).fda.neighbors(X[rows].chunk(sample=130), k=20, dim="t")
    check(found.compute(), direct_distances(X, rows))


@pytest.mark.parametrize("cautions", [(0.5, 2.0, 0.0), (-3.0, -0.5, 0.0), (0.0,)])
@pytest.mark.parametrize("k", [1, 30])
def test_wrong_guesses_at_the_radius_cost_only_time(k, cautions, monkeypatch):
    monkeypatch.setattr("fxr._numeric.compiled.guess.CAUTIONS", cautions)
    X, rows = curves(walks(np.random.default_rng(5), points=100)), np.arange(0, N, 12)
    direct = direct_distances(X, rows)
    direct[np.arange(len(rows)), rows] = np.inf
    check(X.fda.neighbors(k=k, dim="t").isel(sample=rows), direct)


def test_enough_curves_to_split_in_two_threads():
    X, rows = curves(walks(np.random.default_rng(6), 17_001, 6)), np.arange(0, 17_001, 200)
    check(X.fda.neighbors(X[rows], k=9, dim="t"), direct_distances(X, rows))


def test_different_curves_with_one_key_keep_their_positions(monkeypatch):
    monkeypatch.setattr("fxr._numeric.source._probe", lambda axes: np.eye(24)[0])
    X, rows = curves(walks(np.random.default_rng(7)).round(1)), np.arange(0, N, 90)
    check(X.fda.neighbors(X[rows], k=9, dim="t"), direct_distances(X, rows))


@pytest.mark.parametrize("p", [1, 3, np.inf])
@pytest.mark.parametrize("name", ["random walks", "offset 1e8", "thousands of duplicates"])
def test_other_lp_distances(name, p):
    X, rows = curves(INPUTS[name](np.random.default_rng(2))), np.arange(0, N, 150)
    check(X.fda.neighbors(X[rows], k=20, metric=Lp(p), dim="t"), direct_distances(X, rows, p))


@pytest.mark.parametrize("k", [1, 100, N])
def test_queries_unlike_the_references(k):
    rng = np.random.default_rng(3)
    X = curves(walks(rng))
    at = curves(rng.standard_normal((600, 24)) * 10 ** rng.uniform(-3, 8, (600, 1)))
    found = X.fda.neighbors(at, k=k, dim="t").isel(sample=slice(30))
    check(found, reference.distances(at.values[:30], X.values, X.t.values))


@pytest.mark.parametrize("chunks", [None, {"sample": 700}])
def test_thousands_of_tied_curves_all_count(chunks):
    rng = np.random.default_rng(4)
    X = curves(duplicates(rng))
    y, tied = X.sample.copy(data=rng.random(N)), (X == 1.5).all("t")
    estimate = (X.chunk(chunks) if chunks else X).fda.kernel_regression(y, k=5, metric=L2())
    assert_allclose(estimate.values[tied], (y[tied].sum() - y[tied]) / (tied.sum() - 1), rtol=1e-10)
