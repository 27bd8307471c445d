"""Predict the fat content of meat from its spectrum, from a netCDF file to a netCDF file and a picture.

Writes spectra.nc, fat.nc and fat.png to the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import fxr

fxr.datasets.tecator().to_netcdf("spectra.nc")  # stands in for a file of your own

meat = xr.load_dataset("spectra.nc")
train, test = meat.isel(sample=slice(172)), meat.isel(sample=slice(172, None))
X, new = train.absorbance, test.absorbance

# The papers' estimators. The semi-metric, the slope and the size of the ball are chosen from the data.
local_linear = X.fda.knn_local_linear(train.fat, at=new)
cdf = X.fda.cond_cdf(train.fat, at=new, threshold=np.linspace(0, 50, 201))

# The default model: fit once, ask many times.
model = X.fda.fit(train.fat)
estimate, interval = model.predict(new), model.interval(new, coverage=0.9)

covered = (interval.lower <= test.fat) & (test.fat <= interval.upper)
print(f"Test RMSE on {test.sizes['sample']} spectra, in percent fat")
for name, values in ("kNN local linear", local_linear), ("default model", estimate):
    print(f"  {name:<18}{np.sqrt(((values - test.fat) ** 2).mean()):.2f}")
print(f"The default model's 90% intervals hold {covered.sum().item()} of the {covered.size} true values.")

interval.assign(fat=estimate, fat_local_linear=local_linear, cdf=cdf).drop_attrs(deep=False).to_netcdf(
    "fat.nc"
)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 3.8), layout="constrained")
X.fda.plot.curves(train.fat, ax=left)
left.set_title("Training spectra")

middle.axline((0, 0), slope=1, color="0.7", linewidth=1)
middle.plot(test.fat, local_linear, "x", color="C1", label="kNN local linear")
middle.vlines(test.fat, interval.lower, interval.upper)
middle.plot(test.fat, estimate, ".", color="C0", label="default model, 90% interval")
middle.set(title="Test samples", xlabel="measured fat [percent]", ylabel="predicted fat [percent]")
middle.legend()

for color, sample in zip(["C2", "C3", "C4"], test.sample[:3].values):
    right.step(cdf.threshold, cdf.sel(sample=sample), where="post", color=color, label=f"sample {sample}")
    right.axvline(test.fat.sel(sample=sample), color=color, linestyle=":")
right.set(title="cond_cdf, with the measured fat dotted", xlabel="fat [percent]", ylabel="probability")
right.legend(loc="upper left", bbox_to_anchor=(1, 1))

figure.savefig("fat.png", dpi=120)
print("Wrote spectra.nc, fat.nc and fat.png.")
