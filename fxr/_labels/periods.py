"""Where each date of a series falls in its year or its day, in any calendar."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fxr._labels.steps import are_months
from fxr._labels.time import calendar_of, microseconds
from fxr._numeric.arrays import Array

_MONTH_LENGTHS = {
    "360_day": [30] * 12,
    "all_leap": [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
}
_COMMON_YEAR = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


def _clock(index: Any) -> Array:
    """Hours since midnight, to the second."""
    return np.floor(microseconds(index.values) / 1e6).astype(np.int64) % 86_400 / 3600


def within_years(index: Any) -> tuple[Array, str, Array]:
    """Each date's year, the argument's name, and the date's place in its year: NaN for a leap day."""
    year, month, day = (np.asarray(field, np.int64) for field in (index.year, index.month, index.day))
    if are_months(index):
        return year, "month", month.astype(float)
    lengths = np.array(_MONTH_LENGTHS.get(str(calendar_of(index.values)), _COMMON_YEAR))
    place = np.where(day > lengths[month - 1], np.nan, (np.cumsum(lengths) - lengths)[month - 1] + day)
    several_a_day = (np.diff(372 * year + 31 * month + day) == 0).any()
    return year, "dayofyear", place + _clock(index) / 24 if several_a_day else place


def within_days(index: Any) -> tuple[Array, str, Array]:
    return index.floor("D").values, "hour", _clock(index)


def arrange(starts: Array, offsets: Array, index: Any, dim: Hashable) -> tuple[Array, Array, Array]:
    """The periods, the argument, and a table of positions in the series, with -1 where it has none."""
    kept = np.flatnonzero(~np.isnan(offsets))
    starts, offsets = starts[kept], offsets[kept]
    column, points = pd.factorize(offsets, sort=True)
    if len(points) < 2:
        raise ValueError(f"{dim!r} has one step in each period, which makes no curve. Choose a longer one.")
    runs = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
    labels, row = np.unique(starts[runs], return_inverse=True)
    row = row.repeat(np.diff(runs, append=len(kept)))
    remedy = f"Put the series on regular steps first, as with resample({dim}='1h').mean()."

    spanning = len(labels) - (points < points[column[0]]) - (points > points[column[-1]])
    rare = 2 * np.bincount(column) < spanning
    if rare.any():
        date = index[kept[rare[column].argmax()]]
        raise ValueError(f"Most periods have no step at the time of {date}. {remedy}")
    table = np.full((len(labels), len(points)), -1)
    table[row, column] = kept
    if np.count_nonzero(table >= 0) < len(kept):
        date = index[kept[(table[row, column] != kept).argmax()]]
        raise ValueError(f"Two steps fall on {date}, as when clocks go back. {remedy}")
    return labels, points, table
