"""The default model: against slow formulas, known truths, and what must not change its answers."""

import pickle

import numpy as np
import pytest
import xarray as xr
from builders import curves, levels, problem, response

import fxr
from fxr._numeric.auto.process import Covariance, improbability
from fxr.metrics import L2, PLS, SNV, Derivative, Lp, Pairwise


def rmse(a, b):
    return float(np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2)))


def answers(model, at):
    interval = model.interval(at)
    return np.stack([model.predict(at), interval.lower, interval.upper])


def predictor(model):
    return model._fitted.cells._cell(0).predictors[0][1]


def with_choices_of(model, X, y, exclude=None):
    """What the model would answer, with its choices kept, had it been given these responses."""
    other = X.fda.fit(y, exclude=exclude)._fitted
    fitted = type(other)(other.reference, other.method, other.exclusions, model._fitted.cells.learnt)
    return fxr.Model(model._recipe, fitted)


@pytest.fixture(scope="module")
def meat():
    """Tecator's training rows alone, every fourth held out."""
    data = fxr.datasets.tecator().isel(sample=slice(160))
    held = np.arange(160) % 4 == 3
    return data.isel(sample=~held), data.isel(sample=held)


@pytest.fixture(scope="module")
def fat(meat):
    return meat[0].absorbance.fda.fit(meat[0].fat)


def test_it_beats_the_named_estimator_on_real_spectra(meat, fat):
    train, new = meat
    named = train.absorbance.fda.knn_local_linear(train.fat, at=new.absorbance)
    assert rmse(fat.predict(new.absorbance), new.fat) < 0.6 * rmse(named, new.fat)


def test_a_process_is_the_textbook_formula_with_the_barred_curves_removed():
    X, y, _ = problem(30)
    members = predictor(X.fda.fit(y)).members
    lens, targets = members.lens(0), members.sample.training.y
    process = members.process(0, np.array([-0.5, 0.4, 0.2, 0.7, -2]))
    near, linear, z = process.covariance.near, process.covariance.linear, lens.scores
    r = np.sqrt(5 * ((z[:, None] - z) ** 2 * near).sum(2))
    covariance = (1 + r + r**2 / 3) * np.exp(-r) + (z * linear) @ z.T + 1
    barred = np.arange(30) < np.arange(30)[:, None] % 5
    prior = np.array([targets[~out].mean(0) for out in barred])
    for i, estimate in enumerate(process.predict(z, barred, prior)):
        kept = ~barred[i]
        noisy = covariance[kept][:, kept] + np.exp(-2) * np.eye(kept.sum())
        expected = prior[i] + covariance[i, kept] @ np.linalg.solve(noisy, targets[kept] - prior[i])
        np.testing.assert_allclose(estimate, expected, atol=1e-5)


def test_the_likelihoods_gradient_matches_its_differences():
    X, y, _ = problem(30)
    lens = predictor(X.fda.fit(y)).members.lens(0)
    targets, settings = np.random.default_rng(0).standard_normal((30, 2)), np.array([-0.5, 0.4, 0.2, 0.7, -2])

    def at(point):
        return improbability(Covariance(lens, point), lens.scores, targets)

    differences = [(at(settings + step)[0] - at(settings - step)[0]) / 2e-5 for step in 1e-5 * np.eye(5)]
    np.testing.assert_allclose(at(settings)[1], differences, rtol=1e-4)


def test_a_linear_truth_is_recovered_even_outside_the_training_range():
    X, _, new = problem(60)
    model = X.fda.fit(3 * X.integrate("t") - X.isel(t=4, drop=True))
    np.testing.assert_allclose(model.predict(2 * new), 6 * new.integrate("t") - 2 * new.isel(t=4), atol=0.01)


def test_a_skewed_response_gains_from_its_root_in_any_units_and_after_a_reload(monkeypatch, tmp_path):
    X, _, new = problem(150, queries=300)
    y = np.exp(1.5 * X.mean("t") + 0.1 * np.random.default_rng(1).standard_normal(150))
    truth, model = np.exp(1.5 * new.mean("t")), X.fda.fit(y)
    found = model.predict(new)
    np.testing.assert_allclose(X.fda.fit(7 - 100 * y).predict(new), 7 - 100 * found, atol=1e-3)
    model.to_netcdf(tmp_path / "skewed.nc")
    xr.testing.assert_identical(fxr.open_model(tmp_path / "skewed.nc").predict(new), found)
    monkeypatch.setattr("fxr._numeric.auto.root._SKEWED", np.inf)
    assert rmse(found, truth) < 0.9 * rmse(X.fda.fit(y).predict(new), truth)


def test_pure_noise_is_not_reported_as_skill():
    ratios = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        y = response(rng.standard_normal(40))
        ratios.append(curves(rng.standard_normal((40, 80))).fda.fit(y).cv.model_rmse / y.std(ddof=1))
    assert np.mean(ratios) > 0.98


@pytest.mark.parametrize("options", [{}, {"k": [10, 20]}])
def test_order_units_and_offsets_change_nothing(options):
    X, y, new = problem(50)
    X[7] = X[3].values  # twins with different responses
    expected, order = answers(X.fda.fit(y, **options), new), np.random.default_rng(0).permutation(50)
    np.testing.assert_allclose(answers(X[order].fda.fit(y, **options), new), expected, atol=1e-9)
    moved = answers((1e-6 * X + 1e-3).fda.fit(1e9 * y - 1e12, **options), 1e-6 * new + 1e-3)
    np.testing.assert_allclose((moved + 1e12) / 1e9, expected, atol=1e-5)


def test_chunks_cells_and_pickles_change_nothing():
    X, y, new = problem(30)
    model = X.fda.fit(y)
    expected = answers(model, new)
    np.testing.assert_array_equal(answers(pickle.loads(pickle.dumps(model)), new), expected)
    np.testing.assert_allclose(answers(X.chunk(sample=7, t=4).fda.fit(y), new.chunk(sample=2)), expected)
    grid = xr.concat([X, X * np.nan, X.where(X.sample > 9)], "cell")
    cells = grid.fda.fit(y.expand_dims(cell=3), sample_dim="sample")
    found = answers(cells, new)
    np.testing.assert_allclose(found[..., 0], expected)
    np.testing.assert_allclose(found[..., 2], answers(X[10:].fda.fit(y[10:]), new))
    assert np.isnan(found[..., 1]).all()
    assert "means over the models" in repr(cells)


def test_a_few_responses_are_each_fitted_as_if_alone_with_their_own_gaps():
    X, y, new = problem(30)
    both = xr.concat([y, (y**2).where(y.sample % 3 > 0)], "response")
    found = answers(X.fda.fit(both), new)
    for c in range(2):
        np.testing.assert_allclose(found[..., c], answers(X.fda.fit(both[c]), new))


def test_a_response_curve_is_estimated_from_a_few_tunings():
    X, _, new = problem(80, queries=30)
    noise = 0.05 * np.random.default_rng(0).standard_normal(X.shape)
    model = X.fda.fit(X.cumsum("t") + noise, dim="t")
    assert rmse(model.predict(new), new.cumsum("t")) < 0.05
    assert len(predictor(model).blends) <= 4


def test_among_many_responses_none_suffers_from_the_others_noise_or_wild_values(tmp_path):
    X, y, _ = problem(260)
    X, y, new, truth = X[:60], y[:60], X[60:], y[60:]
    rng = np.random.default_rng(1)
    many = xr.concat([y, -y, *(response(rng.standard_normal(60)) for _ in range(9))], "response")
    many[1, 7] = -9999
    model, alone = X.fda.fit(many), rmse(X.fda.fit(y).predict(new), truth)
    found = model.predict(new)
    assert max(rmse(found[:, 0], truth), rmse(found[:, 1], -truth)) < 1.1 * alone
    assert found[:, 2:].std("sample").max() < 0.5
    model.to_netcdf(tmp_path / "many.nc")
    xr.testing.assert_identical(fxr.open_model(tmp_path / "many.nc").interval(new), model.interval(new))


@pytest.mark.parametrize("change", [0.5, -9999])
def test_with_one_k_and_one_metric_a_curves_own_response_never_moves_its_estimate(change):
    X, y, _ = problem(60)
    y = y.clip(min=float(y.quantile(0.04, method="higher")))  # a pile that one change undoes
    own = y.sample == y.argmin("sample")
    before, after = (X.fda.fit(v, k=20, metric=L2()).predict() for v in (y, y + change * own))
    np.testing.assert_allclose(after[own], before[own], atol=1e-9)
    assert abs(after - before).max() > 1e-3 and before.min() >= y.min()


@pytest.mark.parametrize(("n", "codes"), [(5, 1), (9, 1), (100, 4), (100, 15)])
def test_codes_for_missing_are_set_aside_among_few_curves_and_in_numbers(n, codes):
    X, y, new = problem(n)
    found = X.fda.fit(y.where(y.sample >= codes, -9999)).predict(new)
    np.testing.assert_allclose(found, X[codes:].fda.fit(y[codes:]).predict(new), atol=1e-6)


@pytest.mark.parametrize("wet", [3, 5, 10])
def test_rare_rain_is_not_wild(wet):
    X, y, _ = problem(100)
    rain = (y - np.sort(y)[-wet - 1]).clip(min=0)
    model = X.fda.fit(rain)
    assert "set aside" not in repr(model) and model.cv.model_rmse > 0.3 * rain.std()
    assert "set aside" in repr(X.fda.fit(rain.where(rain.sample != rain.argmin("sample"), -9999)))


def test_slopes_are_the_change_for_a_standard_deviation_of_each_score():
    rng = np.random.default_rng(0)
    scores = np.linalg.qr(np.column_stack([np.ones(80), rng.standard_normal((80, 3))]))[0][:, 1:] * 80**0.5
    X = curves(scores * [3, 2, 1] @ np.eye(7)[1:6:2])
    slope = X.fda.fit(response(scores @ [1, -5, 0]), metric=L2()).local_fit(X[:4]).slope
    np.testing.assert_allclose(abs(slope), [[1, 5, 0]] * 4, atol=0.01)
    np.testing.assert_allclose(slope[:, 0] * slope[:, 1], -5, atol=0.1)


@pytest.mark.parametrize("method", ["auto", "kernel"])
def test_windows_that_all_overlap_are_named_as_the_cause(method):
    series = xr.DataArray(np.sin(np.arange(16.0)), {"time": np.arange(16)})
    with pytest.raises(ValueError, match="windows overlap"):
        series.fda.forecast(window=10, lead=1, dim="time", method=method)


@pytest.mark.parametrize("groups", [np.arange(48) // 3, np.arange(48) // 16, None])
def test_no_excluded_response_enters_an_estimate(groups):
    X, y, _ = problem(48)
    rule = None if groups is None else fxr.exclude.same(X.sample.copy(data=groups))
    own = np.arange(48) == 0 if groups is None else groups == 0
    model = X.fda.fit(y, exclude=rule)
    before, after = model.predict(), with_choices_of(model, X, y + 0.5 * own, rule).predict()
    np.testing.assert_allclose(after[own], before[own], atol=1e-7)
    assert abs(after - before)[~own].max() > 1e-3


def test_with_the_past_only_no_later_response_enters_an_estimate():
    X, y, _ = problem(200)
    rule = fxr.exclude.future("sample")
    model = X.fda.fit(y, exclude=rule)
    with pytest.warns(UserWarning):  # the first curve has no past
        before, after = model.predict(), with_choices_of(model, X, y + (y.sample >= 150), rule).predict()
    np.testing.assert_allclose(after[:151], before[:151], atol=1e-9)
    assert rmse(before[100:], y[100:]) < 0.5 * y.std()


def test_replicate_scans_do_not_flatter_the_error_once_excluded():
    rng = np.random.default_rng(0)
    X, y, _ = problem(30)
    y = y + 0.5 * rng.standard_normal(30)
    scans = curves(np.repeat(X.values, 3, axis=0) + 0.01 * rng.standard_normal((90, 15)), X.t.values)
    rule = fxr.exclude.same(scans.sample // 3)
    assert scans.fda.fit(response(np.repeat(y.values, 3)), exclude=rule).cv.model_rmse > 0.45


@pytest.mark.parametrize("fault", ["slipped digit", "code for missing", "scaled curve", "spike"])
def test_one_wild_sample_does_not_wreck_the_rest(meat, fat, fault):
    train, new = meat[0].copy(deep=True), meat[1]
    if fault == "slipped digit":
        train.fat[5] = train.fat[5] / 10
    elif fault == "code for missing":
        train.fat[5] = -9999
    elif fault == "scaled curve":
        train.absorbance[5] *= 1000
    else:
        train.absorbance[5, 40] += 5
    model = train.absorbance.fda.fit(train.fat)
    assert rmse(model.predict(new.absorbance), new.fat) < 1.25 * rmse(fat.predict(new.absorbance), new.fat)
    clean, found = answers(fat, new.absorbance), answers(model, new.absorbance)
    assert np.median(found[2] - found[1]) < 1.5 * np.median(clean[2] - clean[1])
    assert "set aside" in repr(model)


def test_a_novel_query_is_flagged_and_its_interval_widens(meat, fat):
    new = meat[1].absorbance
    odd = new + 0.2 * np.sin(new.wavelength / 3)
    assert fat.local_fit(odd).novel.all() and not fat.local_fit(new).novel.any()
    usual, wide = answers(fat, new), answers(fat, odd)
    assert (wide[2] - wide[1] > 2 * (usual[2] - usual[1])).all()


def test_more_curves_than_the_sample_are_all_used_through_local_fits(monkeypatch):
    monkeypatch.setattr("fxr._numeric.sample.MOST_CURVES", 200)
    X, _, new = problem(3000, queries=100, points=3)

    def truth(X):
        return np.sin(8 * X.isel(t=0, drop=True)) * np.cos(6 * X.isel(t=2, drop=True))

    model = X.fda.fit(truth(X))
    assert rmse(model.predict(new), truth(new)) < 0.6 * rmse(
        X[:200].fda.fit(truth(X[:200])).predict(new), truth(new)
    )
    assert np.isfinite(model.local_fit(new).bandwidth).all()
    assert model.cv.attrs["left_out"] == 200


@pytest.mark.parametrize("n", [3, 4, 7, 20])
def test_very_few_curves_give_finite_answers(n):
    X, y, new = problem(n)
    model = X.fda.fit(y)
    for found in answers(model, new), answers(model, None):
        assert np.isfinite(found).all() and (found[1] < found[2]).all()


def test_constant_responses_and_identical_curves():
    X, y, new = problem(20)
    np.testing.assert_array_equal(answers(X.fda.fit(0 * y + 0.3), new), 0.3)
    same = levels(np.zeros(6)).fda.fit(response([0, 0, 0, 9, 9, 9]))
    assert same.predict(levels([0])).item() == pytest.approx(4.5)
    assert same.local_fit(levels([0, 1])).novel.values.tolist() == [False, True]


def test_fields_and_datasets_are_curves_too():
    X, y, new = problem(60, points=16)
    field = xr.DataArray(X.values.reshape(60, 4, 4), {"sample": X.sample, "a": range(4), "b": range(4)})
    assert field.fda.fit(y, dim=["a", "b"]).cv.model_rmse < 0.5 * y.std()

    def pair(X, unit):
        return xr.Dataset({"x": X, "square": unit * X**2})

    expected = answers(pair(X, 1).fda.fit(y), pair(new, 1))
    np.testing.assert_allclose(answers(pair(X, 1e6).fda.fit(y), pair(new, 1e6)), expected, atol=1e-5)


def test_cv_and_repr_say_what_was_chosen(fat):
    cv = fat.cv
    assert cv.weight.sum() == pytest.approx(1)
    assert cv.rmse[cv.member == "mean"].item() == pytest.approx(float(fat.y.std()), rel=0.02)
    assert cv.model_rmse < 1.1 * cv.rmse.min()
    assert f"Gaussian process in {cv.metric[cv.weight.argmax('candidate')].item()}" in repr(fat)
    assert f"{cv.model_rmse.item():.4g}" in fat._repr_html_()


def test_a_stated_metric_and_k_are_obeyed():
    X, y, new = problem()
    model = X.fda.fit(y, metric=Derivative(1), k=12)
    assert set(model.cv.metric.values) == {"Derivative(1)"} and set(model.cv.k.values) == {12}
    assert (model.local_fit(new).k == 12).all()
    xr.testing.assert_equal(
        model.neighbors(new).index, X.fda.neighbors(new, k=12, metric=Derivative(1), dim="t").index
    )


@pytest.mark.parametrize("metric", [Lp(1), PLS(2), SNV(PLS(2)), [L2(), Pairwise(max)]])
def test_a_metric_without_principal_scores_is_refused(metric):
    X, y, _ = problem()
    with pytest.raises(ValueError, match="method='local_linear'"):
        X.fda.fit(y, metric=metric)


def test_other_options_and_too_few_curves_are_refused():
    X, y, _ = problem()
    with pytest.raises(TypeError, match=r"ridge.*method='local_linear'"):
        X.fda.fit(y, ridge=1)
    with pytest.raises(ValueError, match="needs 3 curves and has 2"):
        X[:2].fda.fit(y[:2])
