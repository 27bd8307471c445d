"""Repeat the simulations of Chagny and Roche (2014) on the conditional distribution function.

Prints the integrated squared error (ISE) of the selected bandwidth over that of each query's best one, and
how fast the risk falls with n. Writes paper-cdf-families.png and paper-cdf-risk.png.
"""

import argparse
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import fxr

MODELS, PROCESSES = ["regression", "mixture"], ["slow", "intermediate", "fast"]
QUERIES = 60
L2 = fxr.metrics.L2()

# The paper's rates for a Lipschitz conditional CDF, with the small-ball exponents of our three processes.
RATES = {
    "slow": lambda n: 1 / np.log(n),
    "intermediate": lambda n: np.exp(-2 * np.sqrt(2 * np.log(n))),
    "fast": lambda n: (n / np.log(n)) ** (-2 / 5),
}


class Trial:
    """One training sample, new curves, and their true CDFs at 200 thresholds across the range of y."""

    def __init__(self, model, process, signal_to_noise, n, run):
        seed = np.random.default_rng([MODELS.index(model), PROCESSES.index(process), n, run])
        data = fxr.datasets.simulate(
            model, process, n=n + QUERIES, signal_to_noise=signal_to_noise, seed=seed
        )
        self.train, self.test = data.isel(sample=slice(n)), data.isel(sample=slice(n, None))
        edges, self.step = np.linspace(
            self.train.y.min().item(), self.train.y.max().item(), 201, retstep=True
        )
        self.truth = fxr.datasets.true_cdf(self.test, threshold=edges[1:] - self.step / 2)

    def ise(self, cdf):
        return ((cdf - self.truth) ** 2).sum("threshold", skipna=False) * self.step

    def selected(self, **settings):
        rule, threshold = fxr.GoldenshlugerLepski(**settings), self.truth.threshold
        return self.train.X.fda.cond_cdf(
            self.train.y, self.test.X, threshold=threshold, bandwidth=rule, metric=L2
        )

    def family(self):
        """The uniform kernel's estimates at 40 geometric k from 2 to n. The last ignores the curves."""
        y, threshold = self.train.y.values, self.truth.threshold.values
        ks = np.unique(np.geomspace(2, len(y), 40).round().astype(int))
        nearest = self.train.X.fda.neighbors(self.test.X, k=len(y), dim="t")["index"].values
        cdfs = [[np.sort(y[row[:k]]).searchsorted(threshold, "right") / k for k in ks] for row in nearest]
        return xr.DataArray(cdfs, self.truth.coords, ("sample", "k", "threshold"))


def risks(trial, origin=False):
    """Each rule's ISE, averaged over the queries."""
    family = trial.ise(trial.family())
    found = {"best": family.min("k"), "default": trial.ise(trial.selected()), "unconditional": family[:, -1]}
    if origin:
        found["origin"] = trial.ise(trial.selected(ball="origin"))
    return {rule: ise.mean(skipna=False).item() for rule, ise in found.items()}


def mean_risks(simulation, n, runs, origin=False):
    return pd.DataFrame([risks(Trial(*simulation, n, run), origin) for run in range(runs)]).mean(skipna=False)


def ratio_table(signal_to_noise, runs):
    names = list(product(MODELS, PROCESSES))
    table = pd.DataFrame(
        {" ".join(name): mean_risks((*name, signal_to_noise), 500, runs, True) for name in names}
    )
    table = table.drop("best") / table.loc["best"]
    table["geometric mean"] = np.exp(np.log(table).mean(axis=1, skipna=False))
    return table.T


def plot_families(path):
    figure, axes = plt.subplots(2, 3, figsize=(12, 6.4), sharey=True, layout="constrained")
    for ax, (model, process) in zip(axes.flat, product(MODELS, PROCESSES)):
        trial = Trial(model, process, None, 500, 0)
        family, threshold = trial.family(), trial.truth.threshold
        best = trial.ise(family)[0].argmin("k")
        ax.plot(threshold, family[0].T, color="0.85", linewidth=0.7)[0].set_label("each bandwidth")
        ax.plot(threshold, family[0, best], color="C2", linewidth=3.5, label="best")
        ax.plot(threshold, trial.selected()[0], color="C3", label="selected")
        ax.plot(threshold, trial.truth[0], "k--", label="true")
        ax.set(title=f"{model}, {process}", xlabel="y")
        ax.locator_params("x", nbins=6)
    axes[0, 0].legend()
    figure.supylabel("conditional CDF", fontsize="medium")
    figure.savefig(path, dpi=100)


def plot_risks(sizes, runs, path):
    """Returns the slopes of log risk against log n."""
    figure, axes = plt.subplots(2, 3, figsize=(12, 6.4), sharey="row", layout="constrained")
    slopes = {}
    for ax, (model, process) in zip(axes.flat, product(MODELS, PROCESSES)):
        risk = pd.DataFrame([mean_risks((model, process, 4), n, runs) for n in sizes], sizes)
        rate = RATES[process](np.array(sizes))
        risk["paper's rate"] = rate * risk["default"].iloc[0] / rate[0]
        for rule, style in zip(risk, ["C2o-", "C3o-", "C7s-", "k:"]):
            ax.loglog(sizes, risk[rule], style, label=rule)
        ax.set(title=f"{model}, {process}", xlabel="n")
        ax.set_xticks(sizes, sizes)
        ax.set_xticks([], minor=True)
        slopes[f"{model} {process}"] = np.polyfit(np.log(sizes), np.log(risk), 1)[0]
    axes[0, 0].legend()
    figure.supylabel("mean integrated squared error", fontsize="medium")
    figure.savefig(path, dpi=100)
    return pd.DataFrame(slopes, risk.columns).T.drop(columns="unconditional")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few and small samples")
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the figures")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    sizes, runs = ([60, 240], 1) if arguments.quick else ([125, 500, 2000, 8000], 50)

    for title, signal_to_noise in ("as published", None), ("at signal_to_noise=4", 4):
        print(f"ISE over the best bandwidth's, n = 500, {title}")
        print(ratio_table(signal_to_noise, runs).round(2).to_string())
    plot_families(arguments.output / "paper-cdf-families.png")
    slopes = plot_risks(sizes, max(1, runs // 4), arguments.output / "paper-cdf-risk.png")
    print("Slope of log risk against log n, at signal_to_noise=4", slopes.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
