"""Curves that differ only by how a transform rounded them count as equal."""

import numpy as np
import pytest
from builders import curves, response
from numpy.testing import assert_allclose

from fxr.beta import pca, pls, projection
from fxr.metrics import L2, SNV, Projection


def showers(n, seed=0):
    """Rain to a tenth of a millimetre: many days have one wet hour, and many have the same total."""
    rng = np.random.default_rng(seed)
    values = (rng.exponential(size=(n, 12)) * (rng.random((n, 12)) < 0.15)).round(1)
    return curves(values, np.arange(12)), response(rng.normal(size=n))


@pytest.mark.parametrize("unit", [1, 25.4, 1e-9])
@pytest.mark.parametrize("streamed", [False, True])
def test_multiples_of_one_shape_all_tie_under_snv(unit, streamed, monkeypatch):
    monkeypatch.setattr("fxr._chunked.blocks.HELD_BYTES", 0)
    monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * 12 * 10)
    X = curves(np.outer(np.arange(1, 41) / 10, np.arange(12) == 3)) * unit
    reference, y = X.chunk(sample=10) if streamed else X, response(np.arange(40))
    assert_allclose(reference.fda.knn_local_linear(y, X, k=3, metric=SNV(), beta=pca(1)), 19.5)
    nearest = reference.fda.neighbors(X[[30]], k=3, metric=SNV(), dim="t")
    assert nearest.index.values.tolist() == [[0, 1, 2]]
    assert not nearest.distance.any()


@pytest.mark.parametrize("screened", [False, True])
@pytest.mark.parametrize(
    ("metric", "beta"),
    [(SNV(), pca(1)), (SNV(), pls(2)), (Projection(np.ones_like), pca(1)), (L2(), projection(np.ones_like))],
    ids=str,
)
def test_order_and_units_change_nothing_for_rain(metric, beta, screened, monkeypatch):
    monkeypatch.setattr("fxr._numeric.index.screening_pays", lambda *args: screened)
    (X, y), order = showers(2500), np.random.default_rng(1).permutation(2500)

    def estimate(X, y, at):
        return X.fda.knn_local_linear(y, at, k=10, metric=metric, beta=beta)

    assert_allclose(estimate(25.4 * X[order], y[order], 25.4 * X), estimate(X, y, X), atol=1e-6)
