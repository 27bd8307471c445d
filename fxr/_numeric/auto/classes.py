"""Probabilities of classes, from the default model's estimates of their indicators."""

from dataclasses import dataclass

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.auto.blend import Blend
from fxr._numeric.auto.members import Roster
from fxr._numeric.training import Queries, Training

_LINKS = [(floor, power) for floor in (1e-3, 0.01, 0.03, 0.1, 0.3, 1) for power in np.geomspace(0.5, 16, 11)]


@dataclass(frozen=True)
class Classifying:
    roster: Roster
    classes: int
    chooses = True

    def together(self, curves: int) -> int:
        return self.classes

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Classifier":
        return Classifier(Blend(self.roster, training, learnt))


class Classifier:
    """A probability is in proportion to ``(estimate + floor) ** power``, with the least left-out log loss."""

    def __init__(self, blend: Blend) -> None:
        self.blend, self.learnt, training = blend, blend.learnt, blend.members.training
        self.seen = training.y[training.rows].any(0)
        y = blend.members.sample.training.y
        estimate = y - self.learnt["residual"][:, : len(y)].T
        known = np.isfinite(estimate[:, 0])
        # As if one more curve had a label at random, so that a clean split does not promise certainty.
        targets = (y[known] + 1 / (len(y) * self.seen.sum()))[:, self.seen]
        fits = [(targets * np.log(self._link(estimate[known], *link)[:, self.seen])).sum() for link in _LINKS]
        self.link = _LINKS[np.argmax(fits)]

    def probability(self, queries: Queries, out: dict[str, Array]) -> None:
        out["probability"][:] = self._link(self.blend.estimate(queries), *self.link)

    def _link(self, estimate: Array, floor: float, power: float) -> Array:
        odds = (np.clip(estimate, 0, 1) + floor) ** power * self.seen
        return odds / odds.sum(1, keepdims=True)
