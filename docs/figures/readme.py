"""Redraw readme.png: the Tecator spectra, and the default model's answers on the customary test split."""

from pathlib import Path

import matplotlib.pyplot as plt

import fxr

meat = fxr.datasets.tecator()
train, test = meat.isel(sample=slice(172)), meat.isel(sample=slice(172, None))
model = train.absorbance.fda.fit(train.fat)

plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlelocation": "left"})
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), width_ratios=[4, 3], layout="constrained")
train.absorbance.fda.plot(train.fat, ax=left).set_title("172 spectra of meat to learn from")
model.plot(test.absorbance, test.fat, ax=right).set_title("43 new ones, by the default fit")
plt.savefig(Path(__file__).with_suffix(".png"), dpi=130)
