"""The sampled curves as one semi-metric sees them, reduced to a few principal scores."""

import numpy as np

from fxr._numeric.arrays import Array, evenly
from fxr._numeric.components import principal_axes
from fxr._numeric.filters import projector
from fxr._numeric.sample import Sample
from fxr._numeric.space import Space
from fxr._numeric.training import embedded


class Lens:
    """The scores' variances sum to 1. There are none if the semi-metric cannot tell the curves apart."""

    def __init__(self, sample: Sample, space: Space, count: int) -> None:
        self.domain = sample.training.domain
        axes = principal_axes(sample.training, space, count)
        real = axes.variance > _rounding(space, self.domain.select(evenly(sample.curves, 8)))
        total = axes.variance[real].sum()
        self.variance = axes.variance[real] / total
        self.space = space.then(projector(axes.mean, axes.directions[real] / np.sqrt(total)), int(real.sum()))
        self.scores = self.of(sample.curves)
        # Whitening multiplies each squared score by exp(emphasis). Scores past a tenth of the number of
        # curves are larger in the sample than they will be in new curves, so they get no more than that one.
        floor = self.variance[: len(sample) // 10 + 1].min(initial=1)
        self.emphasis = np.log(self.variance[:1] / np.maximum(self.variance, floor))

    def of(self, curves: Array) -> Array:
        return embedded(self.space, self.domain, curves)


def _rounding(space: Space, curves: Array) -> float:
    """The variance that the semi-metric makes of errors in the curves' last digits."""
    shaken = curves * (1 + 1e-14 * np.random.RandomState(0).standard_normal(curves.shape[1]))
    return float(np.median((space.embed(shaken) - space.embed(curves)) ** 2 @ space.weights))
