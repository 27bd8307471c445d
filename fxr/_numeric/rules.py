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


def meets_any(spans: Array, others: Array) -> Array:
    """Which of ``spans`` meet at least one of ``others`` under some rule."""
    met = np.zeros(len(spans), bool)
    for own, theirs in zip(spans.transpose(1, 2, 0), others.transpose(1, 0, 2)):
        low, high = theirs[np.argsort(theirs[:, 0])].T
        reach = np.concatenate([[np.nan], np.maximum.accumulate(high)])
        met |= reach[np.searchsorted(low, own[1], "right")] >= own[0]
    return met


@dataclass(frozen=True)
class Folds:
    """For learning from y without a query's own, or any that it excludes.

    ``teachers`` has a row for each fold and, last, one of every training curve. Under rules, rows for new
    queries lie between: those of two adjacent folds together, and an empty one.
    """

    of: Array  # each training curve's fold; -1 at other positions
    teachers: Array

    def serving(self, rules: Rules, asked: Array) -> Array:
        """For each new query, the largest set of teachers that it excludes none of."""
        rows = np.full(len(asked), len(self.teachers) - 1)
        for row in np.argsort(self.teachers.sum(1), kind="stable") if rules else ():
            rows[~meets_any(asked, rules.held[self.teachers[row]])] = row
        return rows


def make_folds(key: Array, rules: Rules, trained: Array) -> Folds:
    """Folds that depend on neither y nor the order of the curves, and keep twins together.

    Under rules, folds are runs of one rule's coordinate: that which leaves the most teachers.
    """
    if not rules:
        return _taught(np.unique(key[trained], return_inverse=True)[1] % FOLDS, rules, trained)
    options = []
    for coordinate in rules.held[trained, :, 0].T:
        values, rank = np.unique(coordinate, return_inverse=True)
        options.append(_taught(rank * min(FOLDS, len(values)) // len(values), rules, trained))
    return max(options, key=lambda folds: folds.teachers.sum(1)[folds.of[trained]].sum())


def _taught(folds: Array, rules: Rules, trained: Array) -> Folds:
    of = np.full(len(trained), -1)
    of[trained] = folds
    members = [of == fold for fold in range(folds.max() + 1)]
    teachers = np.array([trained & ~own & ~meets_any(rules.held, rules.asked[own]) for own in members])
    between = [*(teachers & np.roll(teachers, 1, axis=0)), np.zeros_like(trained)] if rules else []
    return Folds(of, np.array([*teachers, *between, trained]))
