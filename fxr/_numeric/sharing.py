"""Identical queries share their work, so that m identical curves cost m and not m squared.

Identical new queries have one answer. Identical training curves, each left out in turn, differ only in
which y their ball lacks. At any t, the CDF that lacks y_i equals the one that lacks the least of them if
y_i <= t, and otherwise the one that lacks the greatest. So two queries answer for them all.
"""

from collections.abc import Callable

import numpy as np

from fxr._numeric.arrays import Array
from fxr._numeric.domain import Domain
from fxr._numeric.source import Held, group_twins, survey
from fxr._numeric.training import Queries, Training

FEWEST = 32  # identical queries that are worth sharing


def answer_shared(
    training: Training,
    queries: Queries,
    out: Array,
    answer: Callable[[Queries, Array], None],
    thresholds: Array | None = None,
    fewest_left_out: float = np.inf,
) -> None:
    """Fill ``out`` as ``answer`` would.

    Left-out twins share only if there are ``fewest_left_out``, enough for their balls not to depend on their
    own y. The answer must then be the ball's CDF at ``thresholds``, or else its quantiles.
    """
    groups = _groups(training, queries, max(FEWEST, fewest_left_out))
    if not groups:
        return answer(queries, out)
    responses = np.arange(out.shape[1])
    y = np.zeros(out.shape[:2]) if queries.position is None else training.y[queries.position]
    ends = np.broadcast_to(np.arange(len(queries))[:, None], (2, *y.shape)).copy()
    for group in groups:
        ends[0, group], ends[1, group] = group[y[group].argmin(0)], group[y[group].argmax(0)]
    rows = np.unique(ends)
    asked, found, ends = queries[rows], np.empty((len(rows), *out.shape[1:])), rows.searchsorted(ends)
    answer(asked, found)
    lacking_least, lacking_greatest = found[ends, responses]
    below = y[..., None] <= (lacking_greatest if thresholds is None else thresholds)
    out[...] = np.where(below, lacking_least, lacking_greatest)
    for kind, flagged in asked.flagged:
        queries.flag(kind, np.flatnonzero(np.isin(ends[0, :, 0], flagged)))


def _groups(training: Training, queries: Queries, fewest_left_out: float) -> list[Array]:
    """The rows of each large set of queries that are identical, and are all trained on or all not."""
    if len(queries) < FEWEST or queries.spans.size:
        return []
    position = queries.position
    key = (
        survey(Held(queries.curves), Domain(training.domain.axes)).key
        if position is None
        else training.key[position]
    )
    starts, members = group_twins(queries.curves, np.arange(len(queries)), key)
    large = [members[starts[a] : starts[a + 1]] for a in np.flatnonzero(np.diff(starts) >= FEWEST)]
    if position is None or not large:
        return large
    trained = np.isin(position, training.rows)
    outside, inside = ([group[side[group]] for group in large] for side in (~trained, trained))
    return [rows for rows in outside if len(rows)] + [rows for rows in inside if len(rows) >= fewest_left_out]
