"""A calibration in which each piece of meat was scanned three times.

Leaving out one scan leaves its two replicates in, and the error looks far smaller than new meat will give.
The spectra are Tecator's; the replicates are simulated, with the scatter that repacking a cup causes.
"""

import numpy as np
import pandas as pd

import fxr

meat = fxr.datasets.tecator()
rng = np.random.default_rng(0)
piece = np.repeat(np.arange(meat.sizes["sample"]), 3)
gain, offset = rng.normal(1, 0.01, (len(piece), 1)), rng.normal(0, 0.02, (len(piece), 1))
spectra = gain * meat.absorbance.values[piece] + offset + rng.normal(0, 1e-5, (len(piece), 100))
export = pd.DataFrame(spectra, pd.Index(piece, name="piece"), [f"{w:g} nm" for w in meat.wavelength.values])
export.assign(fat=meat.fat.values[piece]).to_csv("scans.csv")

scans = fxr.from_table(pd.read_csv("scans.csv", index_col="piece"))
train, test = scans.isel(sample=scans.piece < 172), scans.isel(sample=scans.piece >= 172)

leaky = train.spectra.fda.fit(train.fat)
model = train.spectra.fda.fit(train.fat, exclude=fxr.exclude.same("piece"))

rmse = {}
for name, fitted in {"one scan left out": leaky, "one piece left out": model}.items():
    errors = fitted.predict() - train.fat, fitted.predict(test.spectra) - test.fat
    rmse[name] = [float(np.sqrt((error**2).mean())) for error in errors]
    print(f"{name:<18}  RMSE {rmse[name][0]:.2f} by cross-validation, {rmse[name][1]:.2f} on new meat")

result = model.interval(test.spectra, coverage=0.9).assign(fat=model.predict(test.spectra))
result.to_netcdf("replicate_scans.nc")
print("Wrote scans.csv and replicate_scans.nc")
