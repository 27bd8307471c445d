"""Oxygen from temperature and salinity profiles that each have their own pressures, as Argo floats' do.

The profiles are simulated, and laid out as in an Argo file: (profile, level), padded with NaN.
"""

import numpy as np
import xarray as xr

import fxr  # noqa: F401  (adds the accessor .fda)

rng = np.random.default_rng(0)
profiles, levels = 400, 80
pressure = np.cumsum(rng.uniform(2, 18, (profiles, levels)), axis=1)
pressure[pressure > rng.uniform(520, 750, (profiles, 1))] = np.nan
thermocline, freshness = rng.uniform(80, 250, (profiles, 1)), rng.uniform(0, 1, (profiles, 1))
temperature = 14 - 8 * np.tanh((pressure - thermocline) / 60) + rng.normal(0, 0.1, pressure.shape)
salinity = 35 - freshness * np.exp(-pressure / 150) + rng.normal(0, 0.01, pressure.shape)
salinity[rng.random(pressure.shape) < 0.02] = np.nan  # readings that failed quality control
oxygen = 120 + 0.3 * thermocline + 40 * freshness**2 + rng.normal(0, 3, (profiles, 1))

floats = xr.Dataset(
    {
        "pressure": (("profile", "level"), pressure, {"units": "dbar"}),
        "temperature": (("profile", "level"), temperature, {"units": "degC"}),
        "salinity": (("profile", "level"), salinity),
        "oxygen": ("profile", oxygen[:, 0], {"units": "umol kg-1"}),
    },
    {"profile": np.arange(profiles)},
)

casts = floats.fda.interp(pressure=np.arange(50, 451, 10), dim="level", max_gap=80)
train, test = casts.isel(profile=slice(300)), casts.isel(profile=slice(300, None))

models = {
    "temperature alone": train[["temperature", "oxygen"]].fda.fit("oxygen"),
    "with salinity": train.fda.fit("oxygen"),
}
rmse = {name: float(np.sqrt(((m.predict(test) - test.oxygen) ** 2).mean())) for name, m in models.items()}
for name, error in rmse.items():
    print(f"{name:<17}  RMSE {error:.1f} umol/kg")

models["with salinity"].predict(test).to_netcdf("ragged_profiles.nc")
print("Wrote ragged_profiles.nc")
