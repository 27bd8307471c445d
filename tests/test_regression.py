"""The first paper's estimator, and Nadaraya-Watson, against the literal formulas."""

import numpy as np
import pytest
import reference
from builders import curves, levels, problem, response
from numpy.testing import assert_allclose

import fxr
from fxr.metrics import L2, PLS, Derivative, Lp, Projection

X, Y, NEW = problem()
x, y, new, t = X.values, Y.values, NEW.values, X.t.values
THETA = np.cos(2 * X.t)
D, B = reference.distances(new, x, t), reference.projections(new, x, t, THETA.values)
OWN_D, OWN_B = reference.distances(x, x, t), reference.projections(x, x, t, THETA.values)
STATED = {"metric": L2(), "beta": fxr.beta.projection(THETA)}
KERNELS = [*reference.KERNELS, lambda u: np.exp(-u)]


def agree(actual, expected):
    assert_allclose(actual, expected, rtol=1e-8, atol=1e-10)


def intercepts(D, B, k, kernel="epanechnikov", y=y):
    return [reference.local_linear(d, b, y, kernel, k=k)[0] for d, b in zip(D, B)]


@pytest.mark.parametrize("k", [1, 2, 4, 12, 39])
@pytest.mark.parametrize("kernel", KERNELS)
def test_local_linear_is_the_double_sum(kernel, k):
    agree(X.fda.knn_local_linear(Y, at=NEW, k=k, kernel=kernel, **STATED), intercepts(D, B, k, kernel))


@pytest.mark.parametrize("kernel", KERNELS)
def test_without_queries_each_curve_is_left_out(kernel):
    expected = reference.left_out(lambda *a: reference.local_linear(*a, kernel, k=9)[0], OWN_D, OWN_B, y)
    agree(X.fda.knn_local_linear(Y, k=9, kernel=kernel, **STATED), expected)
    expected = reference.left_out(lambda *a: reference.nadaraya_watson(*a, kernel, k=9), OWN_D, y)
    agree(X.fda.kernel_regression(Y, k=9, kernel=kernel, metric=L2()), expected)


@pytest.mark.parametrize("size", [{"k": 1}, {"k": 7}, {"k": 40}, {"bandwidth": 0.9}])
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_regression_is_the_weighted_mean(kernel, size):
    expected = [reference.nadaraya_watson(d, y, kernel, k=size.get("k"), h=size.get("bandwidth")) for d in D]
    agree(X.fda.kernel_regression(Y, at=NEW, metric=L2(), kernel=kernel, **size), expected)


@pytest.mark.parametrize(
    ("beta", "values"),
    [
        (fxr.beta.pca(1), reference.projections(new, x, t, reference.principal_components(x, t)[1][0])),
        (fxr.beta.pls(1), reference.projections(new, x, t, reference.pls_direction(x, y, t))),
        (fxr.beta.distance(), D),
        (lambda a, b: np.exp(a[3]) - np.exp(b[3]), np.exp(x[:, 3]) - np.exp(new[:, 3, None])),
        (lambda a, b: (a[3] - b[3]) * np.exp(a[0]), (x[:, 3] - new[:, 3, None]) * np.exp(x[:, 0])),
    ],
)
def test_every_form_of_beta(beta, values):
    agree(X.fda.knn_local_linear(Y, at=NEW, k=10, metric=L2(), beta=beta), intercepts(D, values, 10))


@pytest.mark.parametrize(
    ("metric", "distances"),
    [
        (Lp(1), reference.distances(new, x, t, 1)),
        (Lp(np.inf), reference.distances(new, x, t, np.inf)),
        (Projection(THETA), np.abs(B)),
        (fxr.metrics.Pairwise(lambda a, b: abs(a[2] - b[2])), np.abs(x[:, 2] - new[:, 2, None])),
    ],
)
def test_other_semi_metrics(metric, distances):
    estimate = X.fda.knn_local_linear(Y, at=NEW, k=10, metric=metric, beta=STATED["beta"])
    agree(estimate, intercepts(distances, B, 10))


@pytest.mark.parametrize("beta", [fxr.beta.pca(1), fxr.beta.pls(2)])
def test_directions_are_learnt_in_the_space_of_the_semi_metric(beta):
    slopes, new_slopes = X.fda.derivative(dim="t"), NEW.fda.derivative(dim="t")
    agree(
        X.fda.knn_local_linear(Y, at=NEW, k=15, metric=Derivative(1), beta=beta),
        slopes.fda.knn_local_linear(Y, at=new_slopes, k=15, metric=L2(), beta=beta),
    )


@pytest.mark.parametrize("ridge", [0, 0.01, 10])
@pytest.mark.parametrize("n", [1, 3])
def test_several_slopes_and_a_ridge(n, ridge):
    directions = reference.principal_components(x, t)[1][:n]
    scores = np.stack([reference.projections(new, x, t, theta) for theta in directions], axis=-1)
    expected = [
        reference.several_slopes(d, b, y, "epanechnikov", k=15, ridge=ridge) for d, b in zip(D, scores)
    ]
    agree(X.fda.knn_local_linear(Y, at=NEW, k=15, metric=L2(), beta=fxr.beta.pca(n), ridge=ridge), expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["local_linear", "kernel"])
def test_cross_validation_and_the_chosen_k(method, kernel):
    ks = [2, 4, 5, 6, 8, 11, 15, 22]
    options, used = (STATED, 1) if method == "local_linear" else ({"metric": L2()}, 0)
    errors = np.array([reference.cv(OWN_D, used * OWN_B, y, kernel, k) for k in ks])
    model = X.fda.fit(Y, method=method, k=ks, kernel=kernel, **options)
    agree(model.cv.k, ks)
    agree(model.cv.rmse**2 * len(y), errors)
    estimate = model.predict(NEW)
    assert estimate.attrs["k"] == ks[errors.argmin()]
    agree(estimate, intercepts(D, used * B, ks[errors.argmin()], kernel))


def test_lists_of_metrics_and_betas_are_chosen_from_jointly():
    metrics = {2: L2(), 1: Lp(1)}
    errors = {}
    for p in metrics:
        distances = reference.distances(x, x, t, p)
        for beta, values in (STATED["beta"], OWN_B), (fxr.beta.distance(), distances):
            for k in 6, 14:
                errors[reference.cv(distances, values, y, "epanechnikov", k)] = (metrics[p], beta, k)
    options = {"metric": list(metrics.values()), "beta": [STATED["beta"], fxr.beta.distance()], "k": [6, 14]}
    agree(np.sort(X.fda.fit(Y, method="local_linear", **options).cv.rmse) ** 2 * len(y), sorted(errors))
    metric, beta, k = errors[min(errors)]
    agree(
        X.fda.knn_local_linear(Y, at=NEW, **options),
        X.fda.knn_local_linear(Y, at=NEW, metric=metric, beta=beta, k=k),
    )


def test_automatic_k_widens_while_the_largest_is_best():
    rng = np.random.default_rng(0)
    level = rng.standard_normal(1500)
    linear = response(level + rng.standard_normal(1500))
    cv = levels(level).fda.fit(linear, method="local_linear", metric=L2(), beta=fxr.beta.pca(1)).cv
    best = cv.k[cv.rmse.argmin("candidate")]
    assert cv.k.min() == 5 and best > 200
    assert best < cv.k.max() or best == 1499


def test_local_fit_has_the_slope_and_bandwidth():
    fit = X.fda.fit(Y, method="local_linear", k=10, **STATED).local_fit(NEW)
    expected = np.array([reference.local_linear(d, b, y, "epanechnikov", k=10) for d, b in zip(D, B)])
    agree(fit.intercept, expected[:, 0])
    agree(fit.slope.squeeze(), expected[:, 1])
    agree(fit.bandwidth, np.sort(D)[:, 9])


def test_a_linear_response_is_recovered_exactly():
    linear = 3 + 2 * (THETA * X).integrate("t")
    agree(X.fda.knn_local_linear(linear, at=NEW, k=8, **STATED), 3 + 2 * (THETA * NEW).integrate("t"))


@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_ties_count_alike_in_estimates_and_in_cross_validation(kernel):
    rng = np.random.default_rng(1)
    lattice, values = curves(0.1 * rng.integers(0, 3, (45, 3))), rng.standard_normal(45)
    arrays = lattice.values, lattice.values, lattice.t.values
    own_d, own_b = reference.distances(*arrays), reference.projections(*arrays, np.array([1, 2**0.5, np.pi]))
    options = {"metric": L2(), "beta": fxr.beta.projection(lattice.t.copy(data=[1, 2**0.5, np.pi]))}
    ks = [1, 2, 3, 6, 12]
    cv = lattice.fda.fit(response(values), method="local_linear", k=ks, kernel=kernel, **options).cv
    agree(cv.rmse**2 * 45, [reference.cv(own_d, own_b, values, kernel, k) for k in ks])
    for k in ks:
        estimate = lattice.fda.knn_local_linear(response(values), at=lattice, k=k, kernel=kernel, **options)
        agree(estimate, intercepts(own_d, own_b, k, kernel, values))


@pytest.mark.parametrize("far", [1e2, 1e4])
def test_weights_that_nearly_vanish_keep_their_digits(far):
    """Seen from far away, every neighbour lies close to the kernel's edge."""
    spread = np.random.default_rng(2).random((12, 12))
    star = curves(np.eye(12) * far + spread, np.arange(12.0))
    arrays = star.values, star.values, star.t.values
    own_d = reference.distances(*arrays)
    ks = [4, 7, 10]
    cv = star.fda.fit(response(spread[0]), method="kernel", k=ks, metric=L2()).cv
    agree(cv.rmse**2 * 12, [reference.cv(own_d, 0 * own_d, spread[0], "epanechnikov", k) for k in ks])


@pytest.mark.parametrize("estimator", [fxr.knn_local_linear, fxr.kernel_regression])
def test_default_answers_follow_units_offsets_and_order(estimator):
    expected = estimator(X, Y, at=NEW)
    assert_allclose((estimator(1e-6 * X, 1e5 * Y + 1e9, at=1e-6 * NEW) - 1e9) / 1e5, expected, atol=1e-7)
    assert_allclose(estimator(X + 1e4, Y, at=NEW + 1e4), expected, atol=1e-7)
    order = np.random.default_rng(0).permutation(len(y))
    assert_allclose(estimator(X[order], Y[order], at=NEW), expected, atol=1e-7)


@pytest.mark.parametrize("options", [{"metric": PLS(3)}, {"beta": fxr.beta.pls(2)}])
def test_a_response_never_enters_its_own_left_out_estimate(options):
    options = {"k": 12, "metric": L2(), "beta": fxr.beta.pca(1)} | options
    before = X.fda.knn_local_linear(Y, **options)
    for position in 0, 17, 39:
        after = X.fda.knn_local_linear(Y + 50 * (Y.sample == position), **options)
        agree(after[position], before[position])
        assert not np.allclose(after, before)


def test_pls_finds_nothing_in_pure_noise():
    rng = np.random.default_rng(0)
    noise, values = curves(rng.standard_normal((60, 300))), response(rng.standard_normal(60))
    cv = noise.fda.fit(values, method="local_linear", metric=PLS(3), beta=fxr.beta.pls(1)).cv
    assert cv.rmse.min() > 0.85 * values.std()


def test_several_pls_scores_as_distance_and_as_slopes():
    own, asked = reference.pls_scores(x, new, y, t, 3)
    offsets = own - asked[:, None]
    expected = [
        reference.several_slopes(np.linalg.norm(b, axis=1), b[:, :0], y, "uniform", k=6) for b in offsets
    ]
    agree(X.fda.kernel_regression(Y, at=NEW, k=6, kernel="uniform", metric=PLS(3)), expected)
    expected = [
        reference.several_slopes(d, b, y, "epanechnikov", k=15, ridge=0.1) for d, b in zip(D, offsets)
    ]
    agree(X.fda.knn_local_linear(Y, at=NEW, k=15, metric=L2(), beta=fxr.beta.pls(3), ridge=0.1), expected)


def test_with_ten_curves_pls_is_refitted_without_each_one():
    options = {"k": 5, "metric": PLS(2), "beta": fxr.beta.pls(1)}
    alone = [fxr.knn_local_linear(X[:10].drop_isel(sample=i), Y[:10], X[i], **options) for i in range(10)]
    agree(fxr.knn_local_linear(X[:10], Y[:10], **options), alone)


@pytest.mark.parametrize(("spread", "estimate"), [(1e-5, -1e5), (1e-7, 0.5)])
def test_the_slope_is_dropped_only_when_beta_is_flat_to_a_millionth(spread, estimate):
    options = {"k": 2, "kernel": "uniform", "metric": L2(), "beta": fxr.beta.distance()}
    assert_allclose(
        levels([1, 1 + spread]).fda.knn_local_linear(response([0, 1]), levels([0]), **options), estimate
    )


def test_an_empty_ball_counts_against_a_bandwidth_as_the_mean_would():
    bandwidths = [0.01, 0.3, 0.6]
    errors = []
    for h in bandwidths:
        estimates = reference.left_out(
            lambda *a, h=h: reference.nadaraya_watson(*a, "epanechnikov", h=h), OWN_D, y
        )
        error = np.mean((np.nan_to_num(estimates, nan=y.mean()) - y) ** 2)
        errors.append(np.inf if np.isnan(estimates).all() else error)
    agree(X.fda.fit(Y, method="kernel", bandwidth=bandwidths, metric=L2()).cv.rmse ** 2, errors)


def test_a_bandwidth_that_reaches_no_curve_is_never_chosen():
    noise = Y.copy(data=np.random.default_rng(0).normal(size=len(Y)))
    assert X.fda.kernel_regression(noise, bandwidth=[1e-6, 99], metric=L2()).attrs["bandwidth"] == 99
