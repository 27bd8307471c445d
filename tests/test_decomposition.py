"""fpca and fpls against the singular value decomposition and scikit-learn."""

import dask
import numpy as np
import pytest
import xarray as xr
from builders import curves, levels, problem, response
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

import fxr
from fxr import fpca, fpls, inverse_transform, transform
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Lp

SHAPES = [(40, 15), (8, 30), (300, 250)]  # tall, wide, and PLS by a pass for each component


def trapezoid(X):
    return np.trapezoid(np.eye(X.sizes["t"]), X.t.values)


def both(X, y, n=3, **options):
    return fpca(X, n, dim="t", **options), fpls(X, y, n, dim="t", **options)


def refuse(*args, **kwargs):
    raise AssertionError("computed")


@pytest.mark.parametrize(("n", "points"), [*SHAPES, (903, 860)])  # the last by products with the curves
def test_fpca_is_the_svd_of_the_weighted_curves(n, points):
    X, _, new = problem(n, points=points)
    root, mean = np.sqrt(trapezoid(X)), X.values.mean(0)
    _, singular, axes = np.linalg.svd((X.values - mean) * root, full_matrices=False)
    functions = axes[:4] / root
    functions *= np.sign(functions[range(4), abs(functions).argmax(1)])[:, None]
    pcs = fpca(X, 4, dim="t")
    assert_allclose(pcs["mean"], mean, atol=1e-12)
    assert_allclose(pcs.components, functions, atol=1e-9)
    assert_allclose(pcs.variance, singular[:4] ** 2 / (n - 1))
    assert_allclose(pcs.variance_ratio, singular[:4] ** 2 / (singular**2).sum())
    for given, scores in ((X, pcs.scores), (new, transform(pcs, new))):
        assert_allclose(scores, ((given - mean) * pcs.components).integrate("t"), atol=1e-10)


@pytest.mark.parametrize(("n", "points"), SHAPES)
def test_fpls_is_nipals_on_the_weighted_curves(n, points):
    X, y, new = problem(n, points=points)
    root, pls = np.sqrt(trapezoid(X)), fpls(X, y, 3)
    peer = PLSRegression(3, scale=False).fit(X.values * root, y.values)
    signs = np.sign(peer.y_loadings_[0])
    assert_allclose(pls.scores, peer.x_scores_ * signs, atol=1e-9)
    assert_allclose(pls.components, (peer.x_loadings_ * signs).T / root, atol=1e-9)
    assert_allclose(pls.variance, peer.x_scores_.var(0, ddof=1))
    assert_allclose(pls.y_mean + transform(pls, new) @ pls.y_loadings, peer.predict(new.values * root))
    assert_allclose(pls.y_variance_ratio.sum(), peer.score(X.values * root, y.values))
    left = ((X - inverse_transform(pls)) ** 2).integrate("t").sum() / (n - 1)
    assert_allclose(pls.variance_ratio.sum(), 1 - left / X.var("sample", ddof=1).integrate("t"))


def test_twenty_pls_components_of_collinear_spectra():
    meat = fxr.datasets.tecator()
    X = meat.absorbance.rename(wavelength="t")
    pls, scaled = fpls(X, meat.fat, 20), X.values * np.sqrt(trapezoid(X))
    expected = PLSRegression(20, scale=False).fit(scaled, meat.fat.values).predict(scaled)
    assert_allclose(pls.y_mean + pls.scores @ pls.y_loadings, expected, atol=1e-3)


@pytest.mark.parametrize("inner", [L2(weight=np.exp), Derivative(1), Derivative(0, 7), SNV(Derivative(2, 9))])
def test_scores_are_those_of_the_semi_metrics(inner):
    X, y, new = problem()
    for result, metric in zip(both(X, y, metric=inner), (PCA(3, metric=inner), PLS(3, inner))):
        gaps = transform(result, new).values[:, None] - result.scores.values
        assert_allclose(np.linalg.norm(gaps, axis=-1), fxr.distance(X, new, metric=metric, y=y))


def test_a_derivative_metric_decomposes_the_derivatives():
    X = problem()[0]
    ours, plain = fpca(X, dim="t", metric=Derivative(1)), fpca(fxr.derivative(X, dim="t"), dim="t")
    xr.testing.assert_allclose(ours, plain)


@pytest.mark.parametrize(("n", "points"), [(40, 6), (7, 30)])
@pytest.mark.parametrize("weight", [None, lambda t: t > 0.1])
def test_every_component_gives_the_curves_back(n, points, weight):
    X, y, _ = problem(n, points=points)
    if weight is not None:  # a point of no weight comes back if the others determine it
        X = X.where(X.t > X.t[0], X.isel(t=-1, drop=True) * 3).assign_coords(t=np.linspace(0, 1, points))
        X = X.where((X.t > 0.1) | (X.t == 0), 5.0)
    for result in both(X, y, min(n, points), metric=L2(weight)):
        xr.testing.assert_allclose(inverse_transform(result), X, atol=1e-7)


def test_known_values():
    pcs = fpca(levels([1, 2, 3]), 1, dim="t")
    assert_allclose(
        [*pcs.variance, *pcs.scores[:, 0], *pcs.components[0]], [1, -1, 0, 1, 1, 1, 1], atol=1e-12
    )
    far = fpca(levels(1e8 + 0.01 * np.arange(8)).chunk(sample=3), 1, dim="t")
    assert_allclose(far.variance, 6e-4, rtol=1e-5)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_components_past_the_rank_are_zero(offset):
    X = curves(np.outer([1, 2, 3, 5], [0, 0.1, 0.7]) + offset)
    for result in both(X, response([1, 5, 2, 3])):
        assert_allclose(result.variance_ratio, [1, 0, 0], atol=1e-9)
        assert not result.scores[:, 1:].any()
        assert not result.components[1:].any()
    for flat in (fpca(levels([2, 2, 2]), dim="t"), fpls(X, response([0.1] * 4))):
        assert not flat.scores.any()
        assert not flat.variance_ratio.any()


def test_order_units_and_offsets_change_nothing():
    X, y, _ = problem()
    rng = np.random.default_rng(0)
    moved = (X * 1e-6 + 1).isel(sample=rng.permutation(40), t=rng.permutation(15)).T
    for plain, other in zip(both(X, y), both(moved, y * 1e9 + 1e12)):
        assert other.t.equals(moved.t)
        xr.testing.assert_allclose(other.scores.sortby("sample") * 1e6, plain.scores, atol=1e-6)
        xr.testing.assert_allclose(other.components.sortby("t"), plain.components, atol=1e-6)
        xr.testing.assert_allclose(transform(other, X * 1e-6 + 1) * 1e6, plain.scores, atol=1e-6)


@pytest.mark.parametrize("streamed", [False, True])
def test_chunked_curves_give_the_same_with_lazy_scores(streamed, monkeypatch):
    if streamed:
        monkeypatch.setattr("fxr._chunked.blocks.HELD_BYTES", 0)
        monkeypatch.setattr("fxr._chunked.streamed.BLOCK_BYTES", 8 * 15 * 9)
    X, y, new = problem()
    for plain, lazy in zip(both(X, y), both(X.chunk(sample=(7, 0, 33), t=4), y.chunk(11))):
        with dask.config.set(scheduler=refuse):
            back = inverse_transform(lazy, transform(lazy, new.chunk(2)))
        assert back.chunks
        assert lazy.scores.chunks
        xr.testing.assert_allclose(lazy.compute(), plain)
        xr.testing.assert_allclose(back.compute(), inverse_transform(plain, transform(plain, new)))


@pytest.mark.parametrize("store", ["netcdf", "zarr"])
@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")
def test_a_saved_result_transforms_and_inverts(store, tmp_path):
    X, y, new = problem()
    X = X.where(X.t != X.t[7]).assign_coords(site=("sample", list("ab" * 20)), height=2.0)
    for i, result in enumerate(both(X, y, metric=SNV(Derivative(1, 5)))):
        getattr(xr.merge([y, result]), f"to_{store}")(path := tmp_path / f"{i}.{store}")
        with xr.open_dataset(path, engine="zarr" if store == "zarr" else None, chunks={}) as saved:
            xr.testing.assert_identical(transform(saved, new), transform(result, new))
            xr.testing.assert_allclose(transform(saved, X), result.scores)
            xr.testing.assert_allclose(inverse_transform(saved).compute(), inverse_transform(result))


def test_some_of_the_components():
    X, _, new = problem()
    pcs = fpca(X, 4, dim="t")
    scores = transform(pcs, new)
    xr.testing.assert_identical(fpca(X, 4, at=new, dim="t").scores, scores)
    for chosen in ([3, 1], 2):
        part = pcs.sel(component=chosen)
        xr.testing.assert_allclose(transform(part, new), scores.sel(component=chosen))
        expected = inverse_transform(pcs, pcs.scores.where(pcs.component.isin(chosen), 0))
        xr.testing.assert_allclose(inverse_transform(part), expected)
        xr.testing.assert_allclose(inverse_transform(pcs, part.scores), expected)
    with pytest.raises(ValueError, match="'component' labels of the scores are absent"):
        inverse_transform(pcs.sel(component=[1, 2]), scores)


def test_missing_values():
    X, y, _ = problem()
    X = X.where(X.t != X.t[3])
    holed = X.copy()
    holed[5, 9] = np.inf
    for chunks in (holed, holed.chunk(sample=9)):
        with pytest.warns(UserWarning, match="sample=5") as caught:
            pcs = fpca(chunks, dim="t").compute()
        assert len(caught) == 1
        assert pcs.scores[5].isnull().all()
        assert pcs.components[:, 3].isnull().all()
        xr.testing.assert_allclose(pcs.drop_sel(sample=5), fpca(X.drop_sel(sample=5), dim="t"))
    with pytest.warns(UserWarning, match="give NaN"):
        xr.testing.assert_allclose(transform(pcs, holed), pcs.scores)
    expected = fpls(X[4:], y, at=X)
    xr.testing.assert_allclose(fpls(X, y.where(y.sample >= 4)), expected)


def test_cells_and_responses_are_each_as_if_alone():
    (a, y, new), (b, z, _) = problem(), problem(seed=1)
    b = b.assign_coords(t=a.t).where(a.t < a.t[-2])
    X = xr.concat([a, b, a * np.nan], "lat").assign_coords(lat=[10, 20, 30])
    Y = xr.concat([y, z, z.where(z.sample > 2)], "kind").assign_coords(kind=["y", "z", "gaps"])
    pcs, pls = both(X, Y, sample_dim="sample")
    assert pcs.sel(lat=30).to_dataarray().isnull().all()
    for lat in (10, 20):
        own = X.sel(lat=lat)
        xr.testing.assert_allclose(pcs.sel(lat=lat), fpca(own, 3, dim="t"))
        xr.testing.assert_allclose(pcs.sel(lat=lat), fpca(X, 3, at=own, dim="t", sample_dim="sample"))
        xr.testing.assert_allclose(
            inverse_transform(pcs, pcs.scores.sel(lat=lat)), inverse_transform(pcs.sel(lat=lat))
        )
        for kind in Y.kind.values:
            alone = fpls(own, Y.sel(kind=kind), 3)
            xr.testing.assert_allclose(pls.sel(lat=lat, kind=kind), alone)
            assert_allclose(transform(pls, new).sel(lat=lat, kind=kind), transform(alone, new))


def test_a_field_with_area_weights_and_pooled_samples():
    coords = {"lat": [60.0, 30, 0], "lon": [0.0, 10, 20, 40]}
    X = xr.DataArray(
        np.random.default_rng(0).normal(size=(5, 3, 4, 4)), coords, ("year", "lat", "run", "lon")
    )
    area = np.cos(np.deg2rad(X.lat))
    pcs = fpca(X, 12, dim=["lat", "lon"], sample_dim=["year", "run"], metric=L2(area))
    assert_allclose(-(pcs.components**2 * area).integrate(["lat", "lon"]), 1)
    xr.testing.assert_allclose(inverse_transform(pcs).transpose(*X.dims), X)
    xr.testing.assert_allclose(transform(pcs, X), pcs.scores)


def test_a_dataset_shares_its_scores_whatever_its_units(tmp_path):
    (a, y, _), b = problem(points=5), problem(points=4, seed=1)[0].rename(t="depth")
    joint, dims = xr.Dataset({"a": a, "b": b}), ["t", "depth"]
    pcs = fpca(joint, 9, dim=dims)
    assert_allclose(pcs.variance.sum(), 2)
    pcs.to_netcdf(tmp_path / "pcs.nc")
    saved = xr.load_dataset(tmp_path / "pcs.nc")
    xr.testing.assert_allclose(inverse_transform(saved, transform(saved, joint)), joint)
    xr.testing.assert_allclose(fpca(joint.assign(b=b * 1e6), 9, dim=dims).scores, pcs.scores)
    xr.testing.assert_allclose(fpls(joint.assign(y=y), "y", dim=dims), fpls(joint, y, dim=dims))


def test_units():
    X, y, _ = problem()
    X = X.assign_attrs(units="K", valid_range=[0, 1]).assign_coords(t=X.t.assign_attrs(units="m"))
    pls = fpls(X, y.assign_attrs(units="kg"))
    units = {name: pls[name].units for name in ("scores", "mean", "y_mean")}
    assert units == {"scores": "K m^0.5", "mean": "K", "y_mean": "kg"}
    assert (pls.components.units, pls.variance.units, pls.y_loadings.units) == (
        "m^-0.5",
        "K2 m",
        "kg K-1 m^-0.5",
    )
    assert inverse_transform(pls).attrs == {"long_name": "x from its scores", "units": "K"}


def test_wide_curves_need_no_square_matrix():
    X = problem(5, points=50_000)[0]
    assert_allclose(inverse_transform(fpca(X, dim="t")), X, atol=1e-9)


def test_errors_name_the_remedy():
    X, y, new = problem()
    pcs = fpca(X, dim="t")
    for call, message in [
        (lambda: fpca(X, 16, dim="t"), "n=16 .* 15 or fewer"),
        (lambda: fpca(X, 0.95, dim="t"), "n=0.95 must be a whole number"),
        (lambda: fpca(X[:1], dim="t"), "at least 2"),
        (lambda: fpca(X, dim="t", metric=Lp(1)), "Use L2"),
        (lambda: fpls(X, None), "y is None"),
        (lambda: fpls(X, y, at=new[:, 1:]), "interp"),
        (lambda: transform(pcs, new[:, 1:]), "interp"),
        (lambda: transform(new, pcs), "from fpca or fpls"),
        (lambda: transform(pcs.drop_vars("mean"), new), "from fpca or fpls"),
        (lambda: inverse_transform(pcs, np.ones(5)), "DataArray along 'component'"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


def test_one_axis_of_a_large_matrix_is_the_first_of_many():
    values = np.random.default_rng(0).normal(size=(700, 650)).cumsum(1)
    X = xr.DataArray(values, dims=("sample", "t"), coords={"t": np.arange(650)})
    xr.testing.assert_allclose(X.fda.fpca(1, dim="t"), X.fda.fpca(3, dim="t").isel(component=[0]), rtol=1e-8)


@pytest.mark.parametrize(("n", "points"), [(40, 15), (8, 30), (450, 410)])
def test_a_point_of_no_weight_is_regressed_on_the_score(n, points):
    X = problem(n, points=points)[0]
    pcs = fpca(X, 1, dim="t", metric=L2(weight=np.arange(points) % 3))
    score, centred = pcs.scores.values[:, 0], X.values - X.values.mean(0)
    assert_allclose(pcs.components[0], score @ centred / (score @ score), atol=1e-9)


def at_every_phase(shape):
    """Its eigenvalues come in equal pairs. The ends are 0, so that every other point weighs the same."""
    return np.pad([np.roll(shape, i) for i in range(len(shape))], ((0, 0), (1, 1)))


@pytest.mark.parametrize("n", [2, 3, 8])
@pytest.mark.parametrize(
    "values",
    [
        *(at_every_phase(np.exp(-(np.linspace(-10, 10, points) ** 2))) for points in (363, 598)),
        at_every_phase(np.arange(238.0)),
        np.eye(25),
        np.tile(np.eye(365), (2, 1)),
    ],
    ids=["peaks", "wide peaks", "ramps", "few spikes", "spikes"],
)
def test_no_copy_of_a_repeated_eigenvalue_is_missed(values, n):
    X = curves(values)
    expected = np.linalg.eigvalsh(np.cov((values * np.sqrt(trapezoid(X))).T))[::-1][:n]
    scores = fpca(X, n, dim="t").scores.transpose("component", ...)
    assert_allclose(np.cov(scores), np.diag(expected), atol=1e-9 * expected[0])
