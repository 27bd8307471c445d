"""Check by simulation what Attouch, Laksaci and Rfaaa (2017) state about kNN local linear regression.

The response is the square of one projection of a Brownian curve, plus noise. Prints two tables and writes
paper-local-linear.png.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import fxr

QUERIES = 200
BIAS_N, BIAS_K = 500, 50


def theta(t):
    return np.sin(4 * np.pi * t)


# The first pair meets the paper's condition that |beta| be comparable to the distance.
INDEX, L2, SLOPE = fxr.metrics.Projection(theta), fxr.metrics.L2(), fxr.beta.projection(theta)


def draw(n, run):
    data = fxr.datasets.simulate(n=n + QUERIES, signal_to_noise=4, seed=np.random.default_rng([n, run]))
    return data.isel(sample=slice(n)), data.isel(sample=slice(n, None))


def errors(n, run):
    """Mean absolute errors against the true regression, with k by leave-one-out and at the worst k."""
    train, test = draw(n, run)
    data = train.X, train.y, test.X
    estimates = {
        "local linear": fxr.knn_local_linear(*data, metric=INDEX, beta=SLOPE),
        "Nadaraya-Watson": fxr.kernel_regression(*data, metric=INDEX),
        "local linear, L2": fxr.knn_local_linear(*data, metric=L2, beta=SLOPE),
        "Nadaraya-Watson, L2": fxr.kernel_regression(*data, metric=L2),
    }
    found = {name: abs(estimate - test.regression).mean() for name, estimate in estimates.items()}
    ks = np.unique(np.geomspace(*k_range(n), 12).round().astype(int))
    by_k = xr.concat([fxr.knn_local_linear(*data, metric=INDEX, beta=SLOPE, k=k) for k in ks], "k")
    found["worst k"] = abs(by_k - test.regression).max("k").mean()
    return xr.Dataset(found)


def k_range(n):
    return n ** (1 / 2), n ** (2 / 3)


def bias_along_index(runs):
    """Both estimators are linear in y, so their mean error on the noiseless response is their bias."""
    population = draw(5000, 0)[0]
    index = population.X.fda.inner(theta(population.t))
    population = population.assign_coords(index=index / index.std()).sortby("index")
    test = population.isel(sample=np.linspace(50, 4949, 50).astype(int))
    found = []
    for run in range(runs):
        train = draw(BIAS_N, run)[0]
        data, options = (train.X, train.regression, test.X), {"metric": INDEX, "k": BIAS_K}
        estimates = {
            "local linear": fxr.knn_local_linear(*data, beta=SLOPE, **options),
            "Nadaraya-Watson": fxr.kernel_regression(*data, **options),
        }
        found.append(xr.Dataset(estimates) - test.regression)
    return xr.concat(found, "run").mean("run")


def plot(error, bias, path):
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
    n = error.n
    for color, name in zip(["C0", "C1"], bias):
        left.loglog(n, error[name], "o-", color=color, label=name)
        left.loglog(n, error[f"{name}, L2"], "s--", color=color, label=f"{name}, L2")
        right.plot(bias["index"], bias[name], color=color, label=name)
    left.set(title="k by leave-one-out", xlabel="n", ylabel="mean absolute error")
    left.set_ylim(bottom=error["local linear"].min() / 2)  # room for the legend

    # One index makes the small-ball probability linear in the radius, and the regression is Lipschitz.
    low, high = k_range(n)
    rate = high / n + np.sqrt(np.log(n) / low)
    middle.loglog(n, error["worst k"], "o-", label="local linear, worst k")
    middle.loglog(
        n, rate * error["worst k"][0] / rate[0], "k:", label="the paper's rate, from the first point"
    )
    middle.set(title="Worst k from $n^{1/2}$ to $n^{2/3}$", xlabel="n", ylabel="mean absolute error")

    right.axhline(0, color="0.7", linewidth=1)
    right.set(
        title=f"Bias at n = {BIAS_N}, k = {BIAS_K}", xlabel="index, in standard deviations", ylabel="bias"
    )
    for ax in left, middle:
        ax.set_xticks(n, n.values)
        ax.set_xticks([], minor=True)
    for ax in left, middle, right:
        ax.legend(fontsize="small")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few and small samples")
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the figure")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    sizes, runs = ([100, 800], 2) if arguments.quick else ([125, 500, 2000, 8000], 20)

    by_size = [xr.concat([errors(n, run) for run in range(runs)], "run").mean("run") for n in sizes]
    error = xr.concat(by_size, "n").assign_coords(n=sizes)
    bias = bias_along_index(5 * runs)
    print("Mean absolute error", error.to_pandas().round(3).to_string(), sep="\n")
    print("Mean absolute bias", abs(bias).mean().to_pandas().round(3).to_string(), sep="\n")
    plot(error, bias, arguments.output / "paper-local-linear.png")


if __name__ == "__main__":
    main()
