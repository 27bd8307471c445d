"""The default model's accuracy and time, beside peers that are tuned in the same run.

    python tests/benchmarks/accuracy.py [real] [coverage] [phoneme] [simulations] [time]

FXR_TEST_DATA names the folder of real data. Each peer is tuned by 10-fold cross-validation over its own
parameters and over Savitzky-Golay derivatives of order 0, 1 and 2. The quantile forest is not tuned.
"""

import os
import sys
from pathlib import Path

import numpy as np
import xarray as xr
from quantile_forest import RandomForestQuantileRegressor
from scipy.signal import savgol_filter
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import compare, curves, response, seconds

import fxr

LEVELS = (np.arange(100) + 0.5) / 100
PEERS = {
    "PLS": (PLSRegression(scale=False), {"n_components": range(1, 26)}),
    "kNN": (
        KNeighborsRegressor(),
        {"n_neighbors": [1, 2, 3, 5, 7, 10, 15, 20, 30], "weights": ["uniform", "distance"]},
    ),
    "kernel ridge": (
        TransformedTargetRegressor(KernelRidge(kernel="rbf"), transformer=StandardScaler()),
        {"regressor__gamma": 10.0 ** np.arange(-2.5, 1, 0.5), "regressor__alpha": 10.0 ** np.arange(-7, 1)},
    ),
}
CLASSIFIERS = {
    "LDA": (LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0, 0.03, 0.1, 0.2, 0.3, 0.5]}),
    "SVM": (SVC(), {"C": [0.3, 1, 3, 10, 100], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}),
}


class Derivative(TransformerMixin, BaseEstimator):
    """A Savitzky-Golay derivative, centred, and scaled to a total variance of 1."""

    def __init__(self, order=0):
        self.order = order

    def fit(self, X, y=None):
        filtered = self._filter(X)
        self.mean_, self.scale_ = filtered.mean(0), np.sqrt(filtered.var(0).sum())
        return self

    def transform(self, X):
        return (self._filter(X) - self.mean_) / self.scale_

    def _filter(self, X):
        return savgol_filter(X, 11, 2, deriv=self.order) if self.order else X


def tuned(estimator, grid, X, y, scoring="neg_mean_squared_error"):
    if len(y) > 1000 and "regressor__alpha" in grid:  # the whole grid would take a quarter of an hour
        grid = {"regressor__gamma": [0.03, 0.1, 0.3, 1], "regressor__alpha": [0.001, 0.01, 0.1]}
    grid = {"derivative__order": [0, 1, 2], **{f"model__{name}": values for name, values in grid.items()}}
    pipeline = Pipeline([("derivative", Derivative()), ("model", estimator)])
    folds = KFold(10, shuffle=True, random_state=0)
    return GridSearchCV(pipeline, grid, scoring=scoring, cv=folds).fit(X.values, y.values)


def load(name):
    return xr.load_dataset(Path(os.environ["FXR_TEST_DATA"], "curves", f"{name}.nc"))


def tasks():
    """Each task's curves, response, and which rows train."""
    meat, soil, fuel = load("tecator"), load("nirsoil"), load("gasoline")
    power, weather = load("adelaide_electricity"), load("aemet")
    table = {
        "tecator fat 172/43": (meat.absorbance, meat.fat, meat.sample < 172),
        "tecator fat 160/55": (meat.absorbance, meat.fat, meat.sample < 160),
        "tecator protein 172/43": (meat.absorbance, meat.protein, meat.sample < 172),
        **{
            f"nirsoil {y}": (soil.absorbance, soil[y], soil.train == 1) for y in ("nitrogen", "carbon", "cec")
        },
        "gasoline": (fuel.absorbance, fuel.octane, fuel.sample % 4 != 3),
        "adelaide peak": (power.demand, power.next_day_peak, power.sample < 2800),
        "aemet": (weather.temperature, weather.mean_log_precipitation, weather.sample % 4 != 3),
    }
    known = {name: y.notnull().values for name, (_, y, _) in table.items()}
    return {
        name: (X[known[name]], y[known[name]], t.values[known[name]]) for name, (X, y, t) in table.items()
    }


def rmse(estimate, y):
    return np.sqrt(np.mean((np.ravel(estimate) - y.values) ** 2))


def crps(quantiles, y):
    error = np.asarray(quantiles) - y.values[:, None]
    return 2 * np.mean(error * ((error > 0) - LEVELS))


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def report(measure, value, most, least=-np.inf):
    target = f"{most:.3g}" if least < 0 else f"{least:.3g} to {most:.3g}"
    print(
        f"{measure:<58} {value:7.3f} | target {target}{'' if least <= value <= most else '  MISSED'}",
        flush=True,
    )


def covered(model, X, y):
    ends = model.interval(X, coverage=0.9)
    return ((ends.lower <= y) & (y <= ends.upper)).values


def real():
    print(f"{'RMSE':<24}", *(f"{name:>12}" for name in ("fxr", *PEERS, "CRPS fxr", "CRPS forest")))
    rows = {}
    for name, (X, y, train) in tasks().items():
        model, new, truth = X[train].fda.fit(y[train]), X[~train], y[~train]
        forest = RandomForestQuantileRegressor(100, min_samples_leaf=3, max_features=1 / 3, random_state=0)
        searches = [tuned(*peer, X[train], y[train]) for peer in PEERS.values()]
        # The forest gets the derivative that suits the other neighbour method.
        treat = searches[1].best_estimator_["derivative"].transform
        forest.fit(treat(X[train].values), y[train].values)
        rows[name] = [
            rmse(model.predict(new), truth),
            *(rmse(search.predict(new.values), truth) for search in searches),
            crps(model.quantile(new, q=LEVELS), truth),
            crps(forest.predict(treat(new.values), quantiles=list(LEVELS)), truth),
        ]
        print(f"{name:<24}", *(f"{value:12.4g}" for value in rows[name]), flush=True)
    ours, *peers, our_crps, forest_crps = np.transpose(list(rows.values()))
    for name, theirs, target in zip(PEERS, peers, (0.62, 0.55, 0.9)):
        report(f"RMSE over that of {name}, geometric mean", geometric_mean(ours / theirs), target)
    report("RMSE over that of the best peer, worst task", np.max(ours / np.min(peers, axis=0)), 1.15)
    report("RMSE on tecator fat 172/43", ours[0], 0.5)
    report("CRPS over that of the forest, geometric mean", geometric_mean(our_crps / forest_crps), 0.62)


def coverage():
    for name, (X, y, train) in tasks().items():
        inside = []
        for seed in range(max(2, 800 // np.count_nonzero(~train))):
            rows = np.random.default_rng(seed).permutation(train)
            inside.extend(covered(X[rows].fda.fit(y[rows]), X[~rows], y[~rows]))
        report(f"coverage of 90% intervals on resampled {name}", np.mean(inside), 0.95, 0.86)
    noises = {
        "0.1 + |level| / 2": lambda X: 0.1 + abs(X.mean("t")) / 2,
        "0.3 exp(level)": lambda X: 0.3 * np.exp(X.mean("t")),
        "0.3 exp(late rise)": lambda X: 0.3 * np.exp(X[:, -1] - X[:, 50]).drop_vars("t", errors="ignore"),
    }
    for name, noise in noises.items():
        thirds = []
        for seed in range(1000, 1010):
            X = curves("brownian", 1400, seed=seed)
            errors = noise(X) * np.random.default_rng([seed, 1]).standard_normal(1400)
            y = np.sin(2 * X.mean("t")) + X.isel(t=25, drop=True) + errors
            inside = covered(X[:500].fda.fit(y[:500]), X[500:], y[500:])
            thirds.append(inside[np.argsort(noise(X).values[500:])].reshape(3, -1).mean(1))
        for third, share in zip(("low", "middle", "high"), np.mean(thirds, axis=0)):
            report(f"coverage with noise {name}, {third} third", share, 0.95, 0.86)


def phoneme():
    data = load("phoneme")
    X, labels, train = data.log_periodogram, data.phoneme, data.sample.values % 4 != 3
    errors = {
        name: 1
        - tuned(*peer, X[train], labels[train], "accuracy").score(X[~train].values, labels[~train].values)
        for name, peer in CLASSIFIERS.items()
    }
    ours = float((X[train].fda.classify(labels[train], X[~train]).label != labels[~train]).mean())
    peers = ", ".join(f"{name} {error:.3f}" for name, error in errors.items())
    report(f"phoneme error ({peers})", ours, min(errors.values()) + 1e-9)


def squared_errors(data):
    """Integrated over the range of y: of fit, cond_cdf, the unconditional CDF, and each query's best k."""
    train, new = data.isel(sample=slice(500)), data.isel(sample=slice(500, None))
    X, y, grid = train.X, train.y, np.linspace(train.y.min().item(), train.y.max().item(), 200)
    truth, below = fxr.datasets.true_cdf(new, threshold=grid).values, y.values[:, None] <= grid
    root = np.sqrt(np.convolve(np.diff(X.t), [0.5, 0.5]))
    ks = np.unique(np.geomspace(2, 500, 40).round().astype(int))
    family = below[cdist(new.X * root, X * root).argsort(1)].cumsum(1)[:, ks - 1] / ks[:, None]
    estimates = (
        X.fda.fit(y).cdf(new.X, threshold=grid).values,
        X.fda.cond_cdf(y, new.X, threshold=grid, metric=fxr.metrics.L2()).values,
        below.mean(0),
    )
    best = ((family - truth[:, None]) ** 2).mean(2).min(1).mean()
    return np.ptp(grid) * np.array([*(np.mean((cdf - truth) ** 2) for cdf in estimates), best])


def simulations():
    for ratio in None, 4:
        print(f"signal to noise {ratio or 'as published':<16} {'fit':>8} {'cond_cdf':>8} {'blind':>8}")
        rows = []
        for model in "regression", "mixture":
            for process in "slow", "intermediate", "fast":
                draws = (
                    fxr.datasets.simulate(model, process, n=560, signal_to_noise=ratio, seed=seed)
                    for seed in range(5000, 5020)
                )
                *errors, best = np.mean([squared_errors(data) for data in draws], axis=0)
                rows.append(np.array(errors) / best)
                print(f"{f'{model}, {process}':<32}", *(f"{value:8.2f}" for value in rows[-1]), flush=True)
        for name, column, target in zip(("fit", "cond_cdf"), np.transpose(rows), (2.1, 2.6)):
            report(f"{name}: squared error over that of the best bandwidth", geometric_mean(column), target)


def time():
    def training(name):
        X, y, train = tasks()[name]
        return X[train], y[train]

    meat, soil = training("tecator fat 172/43"), training("nirsoil carbon")
    report("seconds to fit Tecator", seconds(lambda: fxr.fit(*meat)), 1)
    search = seconds(lambda: tuned(*PEERS["PLS"], *soil))
    compare("fit, nirsoil carbon", seconds(lambda: fxr.fit(*soil)), search, "tuned PLS", 2)
    X = curves("brownian", 100_000)
    y, ours = response(X), seconds(lambda: X.fda.neighbors(k=64, dim="t"))
    compare("fit, 100,000 curves", seconds(lambda: X.fda.fit(y)), ours, "neighbors", 0.2)
    model, one = X.fda.fit(y), curves("brownian", 1, seed=1)
    report("milliseconds for one query to that model", 1e3 * seconds(lambda: model.predict(one), 20), 5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, coverage, phoneme, simulations, time)}
    for name in sys.argv[1:] or parts:
        parts[name]()
