"""Principal and PLS components as a model, so they meet missing values, cells and dask as the rest do."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.cells import Learnt
from fxr._numeric.components import Components, principal_axes
from fxr._numeric.curvewise import Transformer
from fxr._numeric.domain import Domain
from fxr._numeric.filters import Transform, local_polynomial, projector, standard_normal_variate
from fxr._numeric.notes import TooFewCurves
from fxr._numeric.pls import pls_axes
from fxr._numeric.space import Space
from fxr._numeric.training import Queries, Training
from fxr._numeric.view import MetricRecipe


@dataclass(frozen=True)
class Preparation:
    """What a semi-metric does to each curve before it integrates, in numbers that a file can keep."""

    snv: int = 0
    order: int = 0
    window: int = 0  # 0 is the default one

    def then(self, last: Transform, domain: Domain) -> Transform:
        steps = [standard_normal_variate(domain)] if self.snv else []
        if self.order or self.window:
            steps.append(local_polynomial(domain, self.order, self.window or None))
        return Space(domain.weights, (*steps, last)).embed


@dataclass(frozen=True)
class Decomposition:
    metric: MetricRecipe
    preparation: Preparation
    count: int
    supervised: bool
    chooses = True

    def together(self, curves: int) -> int:
        return 64

    def build(self, training: Training, learnt: Learnt | None) -> "Scorer":
        return Scorer(training, self.preparation, learnt or self._learn(training))

    def _learn(self, training: Training) -> Learnt:
        if len(training.rows) < 2:
            raise TooFewCurves(
                "Components need at least 2 usable curves, and there is 1. Check `sample_dim`."
            )
        space = self.metric._space(training, Space(training.domain.weights))
        describe = partial(_described, training.domain, space)
        if not self.supervised:
            found = [describe(principal_axes(training, space, self.count))]
        else:
            fits = zip(pls_axes(training, space, self.count), training.y[training.rows].T)
            found = [describe(axes) | _about_y(axes, slopes, y) for (axes, slopes), y in fits]
        return {name: np.array([one[name] for one in found]) for name in found[0]}


def _described(domain: Domain, space: Space, axes: Components) -> Learnt:
    def whole(values: Array) -> Array:
        curves = np.full((*values.shape[:-1], len(domain.present)), np.nan)
        curves[..., domain.present] = values
        return curves

    explained = axes.variance * (axes.loadings**2 @ space.weights)
    return {
        "mean": whole(axes.mean),
        "components": whole(axes.loadings),
        "projection": whole(axes.directions),
        "variance": axes.variance,
        "variance_ratio": explained / (axes.total or 1),
    }


def _about_y(axes: Components, slopes: Array, y: Array) -> Learnt:
    explained = slopes**2 * axes.variance / (y.var(ddof=1) or 1)
    return {"y_mean": y.mean(), "y_loadings": slopes, "y_variance_ratio": explained}


class Scorer:
    def __init__(self, training: Training, preparation: Preparation, learnt: Learnt) -> None:
        present, self.learnt = training.domain.present, learnt
        # Responses that are served together have the same curves, and so the same mean.
        directions = learnt["projection"].reshape(-1, len(present))[:, present]
        project = projector(learnt["mean"][0, present], directions)
        self.transformer = Transformer(training, preparation.then(project, training.domain))

    def values(self, queries: Queries, out: dict[str, Array]) -> None:
        flat = np.empty((len(queries), 1, out["values"][0].size))
        self.transformer.values(queries, {"values": flat})
        out["values"][...] = flat.reshape(out["values"].shape)


def stored_scores(preparation: Preparation, training: Training) -> Transform:
    """The same scores, from "curves" that are a mean followed by its projections."""
    mean, *directions = training.curves(training.rows)
    if len(training.rows) < training.source.shape[0]:
        raise TooFewCurves("The mean and the projection are not missing at the same points. Fit them again.")
    return preparation.then(projector(mean, np.array(directions)), training.domain)
