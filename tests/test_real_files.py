"""Files as their publishers saved them, from opening to a saved, labelled result."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fxr

DATA = Path(os.environ.get("FXR_TEST_DATA", ""))
pytestmark = pytest.mark.skipif("FXR_TEST_DATA" not in os.environ, reason="FXR_TEST_DATA is not set")


@pytest.fixture
def saved(tmp_path):
    """Writes a result, and returns what is read back."""

    def save(result):
        result.to_netcdf(tmp_path / "result.nc")
        loaded = (xr.load_dataset if isinstance(result, xr.Dataset) else xr.load_dataarray)(
            tmp_path / "result.nc"
        )
        xr.testing.assert_equal(loaded, result)
        return loaded

    return save


def netcdf(start, **options):
    return xr.open_dataset(next((DATA / "netcdf").glob(f"{start}*")), **options)


def table(name, **options):
    return pd.read_csv(DATA / "tables" / f"{name}.csv", **options)


def explained(estimate, observed):
    observed = observed.where(estimate.notnull())
    return float(1 - ((estimate - observed) ** 2).mean() / observed.var())


def test_a_field_with_a_land_mask(saved):
    sst = netcdf("ostia").surface_temperature
    area = fxr.metrics.L2(weight=np.cos(np.deg2rad(sst.latitude)))
    apart = fxr.exclude.within("time", "180D")
    analogs = saved(sst.fda.neighbors(k=3, metric=area, exclude=apart, dim=["latitude", "longitude"]))

    assert analogs.distance.dims == ("time", "neighbor") and (analogs.distance > 0).all()
    months = (sst.time.dt.month.values[analogs["index"][:, 0]] - sst.time.dt.month.values + 1) % 12
    assert (months <= 2).mean() > 0.8  # the best analog is from the same season of another year


def test_a_model_for_each_sea_cell(saved):
    sst = netcdf("ostia").surface_temperature.sel(longitude=slice(270, 290))
    ahead = saved(
        sst.fda.forecast(dim="time", lead=1, window=4, method="kernel", k=5, metric=fxr.metrics.L2())
    )

    np.testing.assert_array_equal(ahead.isnull()[0, 0], sst.isnull()[0])
    assert ahead.units == "K" and 0 < ahead.isnull().mean() < 1


def test_profiles_that_meet_the_sea_floor(saved):
    ocean = netcdf("atlantic").sel(depth=slice(2000))
    salinity = saved(ocean.fda.fit("salinity", dim="depth", sample_dim=["lat", "lon"]).predict())

    assert set(salinity.dims) == {"depth", "lat", "lon"}
    assert explained(*(s - ocean.salinity.mean(["lat", "lon"]) for s in (salinity, ocean.salinity))) > 0.5


def test_station_series_with_gaps(saved):
    stations = netcdf("ahccd")
    years = stations.tasmax.fda.interp(dim="time", max_gap="10D").fda.periods(time="year")
    with pytest.warns(UserWarning, match="partly missing"):
        depth = saved(years.fda.depth(dim="dayofyear", sample_dim="year"))

    assert dict(depth.sizes) == {"location": 3, "year": 64}
    np.testing.assert_array_equal(depth.notnull(), years.notnull().all("dayofyear"))


def test_many_variables_through_a_leap_year(saved):
    weather = netcdf("daily_surface")[["tas", "psl", "uas", "vas"]]
    ahead = weather.fda.forecast(
        "tas", dim="time", lead=1, window=5, start="1993-10-01", method="local_linear"
    )
    ahead = saved(ahead).sel(location="Montréal", lead=1)[:-1]

    assert explained(ahead, weather.tas.sel(location="Montréal", time=ahead.valid_time).variable) > 0.6
    assert weather.fda.periods(time="year").tas.shape == (5, 4, 365)


def test_a_chunked_noleap_grid(saved):
    years = netcdf("tas.sresb1").chunk(time=1000).tas.fda.periods(time="year")
    spring, summer = (
        years.sel(dayofyear=slice(60, 151)),
        years.sel(dayofyear=slice(152, 243)).mean("dayofyear"),
    )
    estimate = spring.fda.kernel_regression(summer, sample_dim="year")
    assert estimate.chunks
    estimate = saved(estimate)

    assert dict(estimate.sizes) == {"year": 20, "lat": 6, "lon": 5} and explained(estimate, summer) > 0.9


def test_descending_pressure_with_missing_low_levels(saved):
    ozone = netcdf("o3").o3
    gradient = saved(ozone.fda.derivative(dim="plev", sample_dim="time"))

    np.testing.assert_array_equal(gradient.plev, ozone.plev)
    assert gradient.sel(plev=5000, lat=10.5).max() < 0  # ozone grows upwards in the lower stratosphere
    assert gradient.sel(plev=50000).notnull().all()


def test_argo_profiles_on_their_own_pressures(saved):
    argo = netcdf("2902696")[["PRES", "TEMP", "PSAL"]]
    casts = argo.fda.interp(PRES=np.arange(10, 2000, 20), dim="N_LEVELS")
    salinity = saved(casts.fda.fit("PSAL", dim="PRES").predict())

    assert dict(salinity.sizes) == {"N_PROF": 51, "PRES": 100} and salinity.PRES.units == "decibar"
    assert explained(*(s - casts.PSAL.mean("N_PROF") for s in (salinity, casts.PSAL))) > 0.3


def test_float32_wavenumbers_that_are_not_quite_even(saved):
    radiance = netcdf("sgpaeri").mean_rad
    smoothed = saved(radiance.fda.smooth(dim="wnum"))

    assert smoothed.wnum.equals(radiance.wnum) and smoothed.units == radiance.units
    assert explained(smoothed, radiance) > 0.99


def test_semicolons_and_references_in_a_second_file(saved):
    spectra = table("sugarcane_spectra", sep=";", index_col=0)
    references = table("sugarcane_references", sep=";", index_col=0, na_values=["NA "])
    cane = fxr.from_table(spectra.join(references))
    sugar = saved(cane.spectra.fda.fit(cane.TS).predict())

    assert sugar["sample"].values.tolist() == [*range(100, 160)] and explained(sugar, cane.TS) > 0.8


def test_the_sugarcane_files_read_wrongly():
    with pytest.raises(ValueError, match="sep=';'"):
        fxr.from_table(table("sugarcane_spectra"))
    spectra, references = (table(f"sugarcane_{n}", sep=";", index_col=0) for n in ("spectra", "references"))
    with pytest.raises(ValueError, match=r"na_values=\['NA '\]"):
        fxr.from_table(spectra.join(references))


def test_descending_wavenumbers(saved):
    soil = fxr.from_table(table("sample_mir_data", index_col="sample_id"), dim="wavenumber")
    corrected = saved(soil.spectra.fda.snv(dim="wavenumber"))

    assert corrected.wavenumber[0] == 4001.656 and corrected["sample"][0] == 1
    np.testing.assert_allclose((corrected**2).integrate("wavenumber"), 599.7661 - 4001.656)


def test_one_spectrum_a_column(saved):
    plastic = fxr.from_table(table("ABS_plastic"))
    smoothed = saved(plastic.spectra.fda.smooth(dim="wavelength"))

    assert dict(smoothed.sizes) == {"sample": 500, "wavelength": 228} and smoothed.wavelength.units == "nm"
    scatter = [float(spectra.std("sample").mean()) for spectra in (smoothed, plastic.spectra)]
    assert scatter[0] < scatter[1] and plastic.spectra[1, 0] == 1773


def test_an_unnamed_index_and_the_response_first(saved):
    dust = fxr.from_table(table("Incombustible_Material_NIR")).sel(wavelength=slice(900, None))
    band = saved(dust.fda.fit("TIC Value").interval(coverage=0.9))

    inside = (band.lower <= dust["TIC Value"]) & (dust["TIC Value"] <= band.upper)
    assert band.sizes["sample"] == 62 and inside.mean() > 0.8
