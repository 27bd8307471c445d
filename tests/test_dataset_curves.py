"""Several variables, and fields, as one curve, against xarray's own integrals."""

import numpy as np
import pytest
import reference
import xarray as xr

import fxr
from fxr.metrics import L2, PCA, Derivative

DIMS = ["depth", "hour"]
layouts = pytest.mark.parametrize("chunks", [None, {"cast": 13}, {"depth": 3}], ids=str)


def casts(n=40, seed=0):
    rng = np.random.default_rng(seed)
    data = xr.Dataset(
        {
            "temperature": (("cast", "depth"), 10 + rng.normal(size=(n, 7)).cumsum(1)),
            "salinity": (("depth", "cast"), 35 + 0.01 * rng.normal(size=(7, n))),
            "wind": (("cast", "hour"), 300 * rng.random((n, 5))),
            "ship": ("cast", np.repeat("Discovery", n)),
        },
        {"depth": [0, 5, 10, 30, 100, 400, 1000], "hour": [12, 9, 6, 3, 0], "cast": np.arange(n)},
    )
    return data.assign(oxygen=data.temperature.mean("depth") + 50 * data.salinity[3].drop_vars("depth"))


TRAIN, NEW = casts(), 3 * casts(6, seed=1).drop_vars(["ship", "oxygen"])


def stored(data, chunks):
    return data.chunk(chunks) if chunks else data


def slowly(train, new, weight):
    total = 0
    for name, dim in {"temperature": "depth", "salinity": "depth", "wind": "hour"}.items():
        ours, theirs = train[name].sortby(dim), new[name].sortby(dim)
        squares = ((theirs - ours.rename(cast="cast_ref")) ** 2 * weight.get(name, 1)).integrate(dim)
        total = total + squares / ours.var("cast", ddof=1).integrate(dim)
    return np.sqrt(total).transpose("cast", "cast_ref").values


@layouts
@pytest.mark.parametrize(
    "weight", [{}, {"wind": 0.2, "salinity": np.exp(-TRAIN.depth / 50)}], ids=["even", "weighted"]
)
def test_variables_are_scaled_by_the_training_data_and_weighted(chunks, weight):
    metric, D = L2(weight=weight or None), slowly(TRAIN, NEW, weight)
    train, new = stored(TRAIN, chunks), stored(NEW, chunks)
    np.testing.assert_allclose(train.fda.distance(new, metric=metric, dim=DIMS), D)
    estimate = train.fda.kernel_regression("oxygen", new, k=7, metric=metric, dim=DIMS)
    expected = [reference.nadaraya_watson(d, TRAIN.oxygen.values, "epanechnikov", k=7) for d in D]
    assert bool(estimate.chunks) == bool(chunks) and estimate.name == "oxygen"
    np.testing.assert_allclose(estimate, expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "local_linear"},
        {"method": "kernel", "metric": Derivative(1)},
        {"method": "kernel", "metric": PCA(3)},
    ],
    ids=str,
)
def test_units_order_and_chunks_change_nothing(options):
    def converted(data):
        data = data.assign(temperature=1.8 * data.temperature + 32, wind=data.wind / 1e6)
        return data.assign_coords(depth=100.0 * data.depth).isel(depth=slice(None, None, -1))[[*data][::-1]]

    def estimate(train, new):
        return train.fda.fit("oxygen", dim=DIMS, **options).predict(new)

    expected = estimate(TRAIN, NEW)
    xr.testing.assert_allclose(estimate(converted(TRAIN), converted(NEW)), expected, atol=1e-5)
    xr.testing.assert_allclose(estimate(TRAIN.chunk(cast=13, depth=3), NEW).compute(), expected, atol=1e-5)


def test_a_named_response_leaves_the_curve():
    options = {"k": 5, "metric": L2(), "dim": "depth", "sample_dim": "cast"}
    by_name = TRAIN.fda.kernel_regression("salinity", **options)
    xr.testing.assert_allclose(by_name, TRAIN.temperature.fda.kernel_regression(TRAIN.salinity, **options))
    assert by_name.dims == ("cast", "depth")


def test_a_constant_variable_drops_out():
    with_constant = TRAIN.assign(pressure=xr.full_like(TRAIN.temperature, 0.1))
    np.testing.assert_allclose(with_constant.fda.distance(dim=DIMS), slowly(TRAIN, TRAIN, {}), atol=1e-12)


def test_a_gap_in_one_variable_makes_the_whole_curve_missing():
    holed = TRAIN.copy(deep=True)
    holed.wind[4, 2] = np.nan
    with pytest.warns(UserWarning, match="cast=4"):
        found = holed.fda.distance(NEW, dim=DIMS)
    assert found.sel(cast_ref=4).isnull().all()
    np.testing.assert_allclose(found.drop_sel(cast_ref=4), slowly(TRAIN.drop_sel(cast=4), NEW, {}))


def test_a_saved_model_keeps_scales_and_weights(tmp_path):
    model = TRAIN.fda.fit("oxygen", method="local_linear", metric=L2(weight={"wind": 3}), dim=DIMS)
    model.to_netcdf(tmp_path / "model.nc")
    xr.testing.assert_identical(fxr.open_model(tmp_path / "model.nc").predict(NEW), model.predict(NEW))


def test_errors_name_the_variable():
    with pytest.raises(ValueError, match="lacks the variable 'wind'"):
        TRAIN.fda.distance(NEW.drop_vars("wind").assign_coords(hour=NEW.hour), dim=DIMS)
    with pytest.raises(ValueError, match="'rain'"):
        TRAIN.fda.distance(metric=L2(weight={"rain": 2}), dim=DIMS)


def maps():
    values = np.random.default_rng(2).normal(size=(5, 30, 6))
    return xr.DataArray(
        values, {"lat": [80, 60, 30, 10, 0], "time": np.arange(30), "lon": 10.0 * np.arange(6)}
    )


@pytest.mark.parametrize("chunks", [None, {"time": 7, "lat": 2, "lon": 4}], ids=str)
def test_a_field_with_area_weights(chunks):
    field = maps()
    area, y = np.cos(np.deg2rad(field.lat)), field.mean(["lat", "lon"])
    squares = area * (field - field.rename(time="time_ref")) ** 2
    D = np.sqrt(squares.sortby("lat").integrate(["lat", "lon"])).values
    options = {"metric": L2(weight=area[::-1]), "dim": ["lon", "lat"]}
    np.testing.assert_allclose(stored(field, chunks).fda.distance(**options), D)
    expected = reference.left_out(
        lambda d, y: reference.nadaraya_watson(d, y, "epanechnikov", k=6), D, y.values
    )
    np.testing.assert_allclose(stored(field, chunks).fda.kernel_regression(y, k=6, **options), expected)


def test_land_leaves_a_field_and_is_not_bridged():
    field = maps()
    squares = ((field - field.rename(time="time_ref")) ** 2).sortby("lat")
    seas = [squares.sel(lon=part).integrate(["lat", "lon"]) for part in (slice(0, 10), slice(30, 50))]
    found = field.where(field.lon != 20).fda.distance(dim=["lat", "lon"])
    np.testing.assert_allclose(found, np.sqrt(sum(seas)))
