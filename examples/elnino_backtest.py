"""El Nino up to a year ahead, as it could have been forecast each month from 1990."""

import numpy as np
import xarray as xr

import fxr

sst = fxr.datasets.elnino().sst
normal = sst.sel(time=slice(None, "1989")).groupby("time.month").mean()  # known by the first forecast
anomaly = (sst.groupby("time.month") - normal).drop_vars("month").assign_attrs(units=sst.units)

ahead = anomaly.fda.forecast(dim="time", lead=12, window=12, start="1990")
ahead.to_netcdf("elnino_backtest.nc")

observed = xr.concat([anomaly.shift(time=-lead) for lead in ahead.lead.values], ahead.lead)
observed = observed.sel(time=ahead.time)
forecasts = {"fxr": ahead, "persistence": anomaly, "climatology": 0}
rmse = xr.Dataset({name: np.sqrt(((f - observed) ** 2).mean("time")) for name, f in forecasts.items()})
print("RMSE of the sea temperature anomaly off Peru in degrees Celsius, by months ahead")
print(rmse.to_dataframe().round(2))
print("Wrote elnino_backtest.nc")
