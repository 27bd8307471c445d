"""The second paper's estimator and its choice of bandwidth, against the literal formulas."""

import numpy as np
import pytest
import reference
from builders import levels, problem, response
from numpy.testing import assert_allclose, assert_array_equal

import fxr
from fxr import GoldenshlugerLepski
from fxr._numeric.points import Points
from fxr.metrics import L2, Lp

X, Y, NEW = problem(n=60, queries=8)
x, y, t = X.values, Y.values, X.t.values
D, OWN_D = reference.distances(NEW.values, x, t), reference.distances(x, x, t)
NORMS = reference.distances(0 * x[:1], x, t)[0]
THRESHOLDS = np.sort([-9, -0.5, 0, y[3], 0.7, 9])
LEVELS = [0, 0.1, 0.25, 0.5, 0.9, 1]
BANDWIDTHS = [0.1, 0.25, 0.35, 0.5, 0.7, 1.0, 1.5, 3.0]


def agree(actual, expected):
    assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)


def default_weights(d, y, kernel="uniform"):
    bandwidths = np.sort(d)[reference.default_ks(len(y)) - 1]
    return reference.kernel_weights(d, kernel, h=reference.goldenshluger_lepski(d, y, bandwidths, kernel)[2])


@pytest.mark.parametrize("size", [{"k": 1}, {"k": 8}, {"k": 60}, {"bandwidth": 0.9}])
@pytest.mark.parametrize("kernel", [*reference.KERNELS, lambda u: 2 - u])
def test_cdf_and_quantiles_with_a_stated_ball(kernel, size):
    weights = [reference.kernel_weights(d, kernel, k=size.get("k"), h=size.get("bandwidth")) for d in D]
    options = {"at": NEW, "metric": L2(), "kernel": kernel, **size}
    cdf, quantiles = (
        X.fda.cond_cdf(Y, threshold=THRESHOLDS, **options),
        X.fda.cond_quantile(Y, q=LEVELS, **options),
    )
    assert cdf.dims == ("sample", "threshold") and set(quantiles.dims) == {"sample", "quantile"}
    agree(cdf, [reference.cdf(W, y, THRESHOLDS) for W in weights])
    expected = [[reference.quantile(W, y, q) for q in LEVELS] for W in weights]
    assert_array_equal(quantiles.transpose("sample", ...), expected)


@pytest.mark.parametrize("kernel", ["uniform", "epanechnikov"])
@pytest.mark.parametrize("ball", ["local", "origin"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"kappa": 0.003}, {"kappa": 0.1}, {"kappa": 0.03, "y_range": (-0.5, 1)}, {"y_range": (-20, 20)}],
)
def test_bias_variance_and_selected_bandwidth(settings, ball, kernel):
    rule = GoldenshlugerLepski(candidates=BANDWIDTHS, ball=ball, **settings)
    options = {"at": NEW, "threshold": THRESHOLDS, "bandwidth": rule, "metric": L2(), "kernel": kernel}
    path, cdf = X.fda.cond_cdf_path(Y, **options), X.fda.cond_cdf(Y, **options)
    norms = NORMS if ball == "origin" else None
    for i, d in enumerate(D):
        A, V, h = reference.goldenshluger_lepski(d, y, BANDWIDTHS, kernel, norms=norms, **settings)
        one, valid = path.isel(sample=i), ~np.isnan(A)
        agree(one.bias[valid], A[valid])
        agree(one.variance[valid], V[valid])
        assert one.bandwidth[one.selected].item() == h
        family = [reference.cdf(reference.kernel_weights(d, kernel, h=g), y, THRESHOLDS) for g in BANDWIDTHS]
        agree(one.cdf.transpose("candidate", ...), family)
        agree(cdf[i], family[BANDWIDTHS.index(h)])


def test_default_candidates_and_kappa():
    path = X.fda.cond_cdf_path(Y, at=NEW, threshold=THRESHOLDS, metric=L2())
    for i, d in enumerate(D):
        bandwidths = np.sort(d)[reference.default_ks(len(y)) - 1]
        A, V, h = reference.goldenshluger_lepski(d, y, bandwidths)
        one = path.isel(sample=i)
        agree([one.bandwidth, one.bias, one.variance], [bandwidths, A, V])
        agree(one.bandwidth[one.selected], [h])


@pytest.mark.parametrize("kernel", ["uniform", "triangular"])
@pytest.mark.parametrize("values", [y, np.maximum(y, 0).round(1)], ids=["continuous", "rain"])
def test_default_cdf_and_quantiles(values, kernel):
    options = {"at": NEW, "metric": L2(), "kernel": kernel}
    weights = [default_weights(d, values, kernel) for d in D]
    cdf = X.fda.cond_cdf(response(values), threshold=THRESHOLDS, **options)
    agree(cdf, [reference.cdf(W, values, THRESHOLDS) for W in weights])
    median = X.fda.cond_quantile(response(values), q=0.5, **options)
    assert_array_equal(median, [reference.quantile(W, values, 0.5) for W in weights])


def test_without_queries_each_curve_is_left_out():
    expected = reference.left_out(lambda d, y: reference.cdf(default_weights(d, y), y, THRESHOLDS), OWN_D, y)
    agree(X.fda.cond_cdf(Y, threshold=THRESHOLDS, metric=L2()), expected)


@pytest.mark.parametrize(
    "options", [{"metric": L2()}, {"metric": fxr.metrics.PLS(2)}, {"metric": L2(), "k": 9}]
)
def test_a_response_never_enters_its_own_left_out_cdf(options):
    before = X.fda.cond_cdf(Y, threshold=THRESHOLDS, **options)
    for position in 0, 31, y.argmax():
        after = X.fda.cond_cdf(Y + 50 * (Y.sample == position), threshold=THRESHOLDS, **options)
        agree(after[position], before[position])


def test_selection_ignores_the_thresholds_and_the_other_queries():
    everything = X.fda.cond_cdf(Y, at=NEW, threshold=THRESHOLDS, metric=L2())
    agree(
        X.fda.cond_cdf(Y, at=NEW[2:4], threshold=[0.7, 0], metric=L2()),
        everything[2:4].sel(threshold=[0.7, 0]),
    )


def test_defaults_are_free_of_units_and_order():
    expected = X.fda.cond_cdf(Y, at=NEW, threshold=[-0.5, 0.7])
    agree(fxr.cond_cdf(1e-7 * X, 1e4 * Y + 1e6, at=1e-7 * NEW, threshold=[1e6 - 5e3, 1e6 + 7e3]), expected)
    agree(fxr.cond_cdf(X[::-1], Y[::-1], at=NEW, threshold=[-0.5, 0.7]), expected)


def test_tied_criteria_take_the_largest_bandwidth():
    rule = GoldenshlugerLepski(candidates=[50.0, 60.0, 70.0])
    path = X.fda.cond_cdf_path(Y, at=NEW[0], threshold=[0], bandwidth=rule, metric=L2())
    assert path.bandwidth[path.selected].item() == 70


def test_a_constant_response_gives_one_step():
    agree(X.fda.cond_cdf(0 * Y + 2, at=NEW, threshold=[1, 2]), [[0, 1]] * 8)


def test_an_empty_ball_gives_nan_and_one_warning():
    with pytest.warns(UserWarning, match="empty") as caught:
        cdf = levels([0, 1]).fda.cond_cdf(
            response([0, 1]), at=levels([0, 7, 8]), threshold=0.5, bandwidth=0.5, metric=L2()
        )
    assert len(caught) == 1
    agree(cdf, [1, np.nan, np.nan])


def test_curves_far_from_the_origin_give_nan_under_the_papers_rule():
    rule = GoldenshlugerLepski(ball="origin")
    with pytest.warns(UserWarning, match="origin") as caught:
        cdf = (X + 100).fda.cond_cdf(Y, at=NEW + 100, threshold=[0], bandwidth=rule, metric=L2())
    assert len(caught) == 1 and cdf.isnull().all()


def test_the_default_beats_the_unconditional_cdf_on_the_mixture():
    train, test = (fxr.datasets.simulate("mixture", "fast", n=n, seed=n) for n in (500, 50))
    threshold = np.linspace(-10, 26, 100)
    truth = fxr.datasets.true_cdf(test, threshold=threshold)
    estimate = train.X.fda.cond_cdf(train.y, at=test.X, threshold=threshold, metric=L2())
    unconditional = (train.y <= truth.threshold).mean("sample")
    assert ((estimate - truth) ** 2).mean() < 0.5 * ((unconditional - truth) ** 2).mean()


@pytest.mark.parametrize("seed", range(4))
def test_lists_are_chosen_from_by_left_out_crps(seed):
    train, values, at = problem(n=30, seed=seed)
    scores = {}
    for p in 1, np.inf:
        distances = reference.distances(train.values, train.values, train.t.values, p)
        for k in range(1, 16):
            weights = reference.left_out(
                lambda d, k=k: reference.kernel_weights(d, "uniform", k=k), distances
            )
            others = reference.left_out(lambda y: y, values.values)
            scores[repr(Lp(p)), k] = sum(map(reference.crps, weights, others, values.values))
    cdf = train.fda.cond_cdf(values, at, k=range(1, 16), metric=[Lp(1), Lp(np.inf)])
    assert (cdf.attrs["metric"], cdf.attrs["k"]) == min(scores, key=scores.get)


def test_default_candidates_stop_at_2000_curves_but_n_does_not():
    train, values, at = problem(n=2600, queries=1, points=4)
    (d,) = reference.distances(at.values, train.values, train.t.values)
    bandwidths = np.sort(d)[reference.default_ks(2600) - 1]
    A, V, _ = reference.goldenshluger_lepski(d, values.values, bandwidths)
    path = train.fda.cond_cdf_path(values, at[0], threshold=0, metric=L2())
    agree([path.bandwidth, path.bias, path.variance], [bandwidths, A, V])


def test_the_ball_about_the_origin_is_closed():
    rule = GoldenshlugerLepski(kappa=1, candidates=[1, 2], ball="origin")
    path = levels([1, 2, 5]).fda.cond_cdf_path(
        response([0, 1, 2]), levels([1])[0], bandwidth=rule, metric=L2()
    )
    agree(path.variance, np.log(3) / np.array([1, 2]))


@pytest.mark.parametrize("kernel", ["uniform", "biweight"])
def test_ties_by_rounding_do_not_move_the_default_kappa(kernel):
    """The pilot and the widest ball hold the same curves, at radii that differ in the last digit."""
    rng = np.random.default_rng(0)
    level = np.r_[0.02, 0.1, 0.15, 0.2, 0.3 * (1 + 1e-14 * np.arange(8))]
    for values in rng.standard_normal((10, 12)):
        _, V, _ = reference.goldenshluger_lepski(level, values, level[reference.default_ks(12) - 1], kernel)
        path = levels(level).fda.cond_cdf_path(response(values), levels([0])[0], kernel=kernel, metric=L2())
        agree(path.variance[: len(V)], V)


def test_crps_is_its_definition():
    weights = np.array([reference.kernel_weights(d, "triangular", k=9) for d in D])
    scores = Points.of(np.tile(y, (8, 1)), weights).crps(y[:8])
    agree(scores, [reference.crps(W, y, observed) for W, observed in zip(weights, y)])


def test_empty_balls_do_not_flatter_a_small_bandwidth():
    assert X.fda.cond_cdf(Y, at=X[0], bandwidth=[1e-6, 0.6], metric=L2()).attrs["bandwidth"] == 0.6


def test_a_level_that_rounding_lifts_keeps_its_quantile():
    q = np.arange(1, 11) * 0.1  # the third is 0.30000000000000004
    quantiles = levels(range(10)).fda.cond_quantile(
        response(range(10)), levels([0])[0], q=q, k=10, metric=L2()
    )
    assert_array_equal(quantiles, range(10))
