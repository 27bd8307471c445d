"""classify: against known probabilities, and with labels as users store them."""

import numpy as np
import pytest
import xarray as xr
from builders import curves, problem

import fxr
from fxr import classify


def test_probabilities_approach_the_true_ones():
    X, _, new = problem(500, queries=200)

    def chance(X):
        return 1 / (1 + np.exp(2 - 6 * X.mean("t") ** 2))

    result = classify(X, chance(X) > np.random.default_rng(1).random(500), new)
    assert abs(result.probability.sel(category=True) - chance(new)).mean() < 0.08
    np.testing.assert_allclose(result.probability.sum("category"), 1)
    assert result.label.dtype == bool and (result.label == result.probability.idxmax("category")).all()


def test_a_curves_own_label_does_not_classify_it():
    rng = np.random.default_rng(0)
    X = curves(rng.standard_normal((120, 200)))
    labels = X.sample.copy(data=rng.integers(2, size=120))
    assert (classify(X, labels).label == labels).mean() < 0.62


def test_with_one_k_and_one_metric_a_curves_own_label_never_moves_its_probabilities():
    X, y, _ = problem(60)
    before, after = (
        classify(X, labels, k=10, metric=fxr.metrics.L2()).probability
        for labels in (y > 0, (y > 0) ^ (y.sample == 5))
    )
    np.testing.assert_allclose(after[5], before[5], atol=1e-12)
    np.testing.assert_allclose(before.sum("category"), 1)
    assert abs(after - before).max() > 0.01


@pytest.mark.parametrize("dtype", [bool, "i2"])
def test_chunked_labels_keep_their_type(dtype):
    X, y, new = problem()
    labels = (y > 0).astype(dtype)
    assert classify(X, labels, new.chunk(sample=2)).label.compute().dtype == dtype
    with pytest.raises(ValueError, match=r"astype\(float\)"):
        classify(X, labels, new.where(new.sample > 0).chunk(sample=2)).compute()


def test_results_displace_the_queries_coordinates_of_the_same_name():
    X, y, new = problem()
    named = new.assign_coords(label=new.sample + 7, probability=0.5)
    xr.testing.assert_identical(classify(X, y > 0, named), classify(X, y > 0, new))


def test_replicates_are_left_out_together():
    rng = np.random.default_rng(0)
    X = curves(np.repeat(rng.standard_normal((50, 8)), 3, axis=0) + 0.01 * rng.standard_normal((150, 8)))
    labels = X.sample.copy(data=np.repeat(rng.integers(2, size=50), 3))
    assert (classify(X, labels).label == labels).mean() > 0.95
    assert (classify(X, labels, exclude=fxr.exclude.same(X.sample // 3)).label == labels).mean() < 0.7


@pytest.mark.parametrize(
    ("classes", "missing"),
    [(["a", "b", "é"], ""), (np.array(["a", "b", "c"], object), None), ([1.0, 2.0, 7.0], np.nan)],
)
def test_missing_labels_are_not_trained_on_and_missing_curves_get_none(classes, missing, tmp_path):
    X, y, new = problem()
    labels = y.copy(data=np.asarray(classes)[np.digitize(y, [-0.5, 0.5])])
    expected = classify(X[5:], labels[5:], new)
    labels[:5], new[0] = missing, np.nan
    result = classify(X, labels, new)
    xr.testing.assert_allclose(result.probability[1:], expected.probability[1:])
    assert result.category.values.tolist() == list(classes)
    assert result.probability[0].isnull().all() and result.label[0].item() not in list(classes)
    result.to_netcdf(tmp_path / "classes.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "classes.nc"), result)


def test_order_and_chunks_change_nothing():
    X, y, new = problem()
    labels = xr.where(y > 0, "high", "low")
    lazy = classify(X[::-1].chunk(sample=9), labels.chunk(sample=7), new.chunk(sample=2))
    assert lazy.label.chunks
    xr.testing.assert_allclose(lazy.compute(), classify(X, labels, new))


def test_a_class_that_a_cell_never_saw_has_no_probability_there():
    X, y, new = problem()
    labels = xr.concat([xr.where(y > 0, 1, 0), xr.full_like(y, 2, int)], "cell")
    result = classify(X.expand_dims(cell=2), labels, new, sample_dim="sample")
    assert result.probability.sel(category=2).values.tolist() == [[0, 1]] * 5


def test_a_quantity_or_several_sets_of_labels_are_refused():
    X, y, _ = problem(300)
    with pytest.raises(ValueError, match=r"300 different values.*\.fda\.fit"):
        classify(X, y)
    with pytest.raises(ValueError, match="'judge'"):
        classify(X, (y > 0).expand_dims(judge=2))
