"""Who may not be a neighbour. Every rule is an overlap of two intervals."""

from dataclasses import dataclass

import numpy as np

from fxr._numeric.arrays import Array

FOLDS = 10


@dataclass(frozen=True)
class Rules:
    """Arrays of (curve, rule, 2). A query excludes the curves whose ``held`` meets its ``asked``."""

    held: Array
    asked: Array

    @classmethod
    def none(cls, curves: int) -> "Rules":
        return cls(np.empty((curves, 0, 2)), np.empty((curves, 0, 2)))

    def __bool__(self) -> bool:
        return self.held.shape[1] > 0

    def excluded_by_any(self, asked: Array) -> Array:
        """Which curves at least one of these queries excludes."""
        excluded = np.zeros(len(self.held), bool)
        for held, spans in zip(self.held.transpose(1, 2, 0), asked.transpose(1, 0, 2)):
            low, high = spans[np.argsort(spans[:, 0])].T
            reach = np.concatenate([[np.nan], np.maximum.accumulate(high)])
            excluded |= reach[np.searchsorted(low, held[1], "right")] >= held[0]
        return excluded


@dataclass(frozen=True)
class Folds:
    """For learning from y without a curve's own: its fold, and who may teach each fold.

    The last row of ``teachers`` is every training curve, and serves new queries.
    """

    of: Array
    teachers: Array


def make_folds(key: Array, rules: Rules, trained: Array) -> Folds:
    """Folds that depend on neither y nor the order of the curves, and keep twins together.

    Under rules, folds are runs of one rule's coordinate: that which leaves the most teachers.
    """
    if not rules:
        return _taught(np.unique(key, return_inverse=True)[1] % FOLDS, rules, trained)
    options = []
    for coordinate in rules.held[:, :, 0].T:
        values, rank = np.unique(coordinate, return_inverse=True)
        options.append(_taught(rank * min(FOLDS, len(values)) // len(values), rules, trained))
    return max(options, key=lambda folds: folds.teachers.sum(1)[folds.of].sum())


def _taught(fold: Array, rules: Rules, trained: Array) -> Folds:
    members = [fold == f for f in range(fold.max() + 1)]
    barred = [own | rules.excluded_by_any(rules.asked[own]) for own in members]
    return Folds(fold, np.array([trained & ~out for out in barred] + [trained]))
