"""Daily rain on a fine land grid, from the days whose large-scale pressure looked most like today's.

The weather is simulated: it rains where the wind that the pressure drives blows uphill.
"""

import numpy as np
import xarray as xr

import fxr

rng = np.random.default_rng(0)
time = xr.date_range("2001-01-01", "2006-12-31", calendar="noleap")
region = xr.Dataset(coords={"lat": np.arange(65, 34, -5), "lon": np.arange(-20, 21, 5)})
lat, lon = region.lat, region.lon
westerly, southerly, low = (xr.DataArray(rng.normal(size=len(time)), {"time": time}) for _ in range(3))
pressure = 1013 - westerly * (lat - 50) / 2 + southerly * lon / 3 - 6 * low
pressure = (pressure + rng.normal(size=pressure.shape)).assign_attrs(units="hPa")

island = xr.Dataset(coords={"y": np.linspace(-1, 1, 8), "x": np.linspace(-1, 1, 8)})
uplift = low - 2 * (westerly * island.x + southerly * island.y)
rain = 3 * (uplift + 0.5 * rng.normal(size=uplift.shape) - 0.5).clip(min=0)
rain = rain.where(island.x**2 + island.y**2 < 0.9).rename("rain").assign_attrs(units="mm")

past, new = {"time": slice("2001", "2005")}, {"time": "2006"}
model = pressure.sel(past).fda.fit(
    rain,
    dim=["lat", "lon"],
    metric=fxr.metrics.L2(weight=np.cos(np.deg2rad(lat))),
    exclude=[fxr.exclude.same("time.year"), fxr.exclude.out_of_season("time", "60D")],
)
today = pressure.sel(new)
result = xr.Dataset({"rain": model.predict(today), "p_wet": 1 - model.cdf(today, threshold=0)})
result.to_netcdf("analog_downscaling.nc")

rmse = {
    name: float(np.sqrt(((estimate - rain.sel(new)) ** 2).mean()))
    for name, estimate in {"analogs": result.rain, "climatology": rain.sel(past).mean("time")}.items()
}
print(f"RMSE in 2006: {rmse['analogs']:.2f} mm from analogs, {rmse['climatology']:.2f} mm from climatology")
print(f"Least rain estimated: {float(result.rain.min()):g} mm")
print("Wrote analog_downscaling.nc")
