"""Rules on which curves may not be a query's neighbours.

Pass one, or a list, as ``exclude=``. They act inside the search, so they govern predictions and every
choice by left-out error alike, and a model keeps them. The coordinate is a name, such as ``"core"`` or
``"time.year"``, or a DataArray with one value a curve; new curves supply theirs under the same name.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.description import Description
from fxr._labels.options import finite_sizes
from fxr._labels.spans import NOTHING, positions
from fxr._labels.time import MICROSECONDS_A_DAY, calendar_of, duration, is_time
from fxr._numeric.arrays import Array

__all__ = ["future", "out_of_season", "same", "within"]


@dataclass(frozen=True, repr=False)
class same(Description):
    """Exclude curves with the query's own label: replicate scans, or days of one year.

    A curve with a missing label, or a query without the coordinate, belongs to no group.

    Parameters
    ----------
    coordinate : str or DataArray
        The labels.

    Examples
    --------
    >>> same("core")
    same('core')
    """

    coordinate: str | xr.DataArray
    _intervals: ClassVar[int] = 1

    def _held(self, values: Array) -> Array:
        return self._asked(values, values, len(values))

    def _asked(self, trained: Array, values: Array | None, queries: int) -> Array:
        groups = pd.Index(pd.factorize(_as_text(trained), sort=True)[1])
        codes = np.full(queries, -1) if values is None else groups.get_indexer(_as_text(values))
        return np.where(codes[:, None, None] < 0, NOTHING, codes[:, None, None])


def _as_text(labels: Array) -> Array:
    """netCDF 3 stores text as bytes, which must match the same text read from elsewhere."""
    return np.char.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels


@dataclass(frozen=True, repr=False)
class _OnALine(Description):
    """A rule on dates or numbers: each training curve is a point, and a query excludes intervals."""

    coordinate: str | xr.DataArray
    _intervals: ClassVar[int] = 1

    def _held(self, values: Array) -> Array:
        places = self._places(values, values)
        return np.broadcast_to(places[:, None, None], self._around(places, values).shape)

    def _asked(self, trained: Array, values: Array | None, queries: int) -> Array:
        if values is None:
            raise ValueError(
                f"`at` has no coordinate {self.coordinate!r}, which the rule {self!r} needs. "
                "Add it with assign_coords."
            )
        return self._around(self._places(values, trained), trained)

    def _places(self, values: Array, trained: Array) -> Array:
        return positions(values, self.coordinate, trained)

    def _around(self, places: Array, trained: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class within(_OnALine):
    r"""Exclude curves with :math:`|t_i - t| \le` ``gap``, which are too close in time to be independent.

    Parameters
    ----------
    coordinate : str or DataArray
        Dates in any calendar, or numbers.
    gap : str, timedelta or float
        A span such as ``"30D"`` for dates, or a number for numbers.

    Examples
    --------
    >>> within("date", "30D")
    within('date', '30D')
    """

    gap: Any

    def _around(self, places: Array, trained: Array) -> Array:
        if not is_time(trained) and np.asarray(self.gap).dtype.kind not in "iuf":
            raise ValueError(
                f"gap={self.gap!r} is a time, but {self.coordinate!r} holds numbers. Pass a number."
            )
        (gap,) = finite_sizes(duration(self.gap, "gap") if is_time(trained) else self.gap, "gap")
        if not is_time(trained):  # so that 0.1 + 0.2 is within 0.2 of 0.1
            precision = np.finfo(trained.dtype if trained.dtype.kind == "f" else float).eps
            gap += 4 * precision * np.abs(trained).max()
        return places[:, None, None] + np.array([-gap, gap])


@dataclass(frozen=True, repr=False)
class future(_OnALine):
    r"""Exclude curves with :math:`t_i \ge t`, so that only the past is used.

    Parameters
    ----------
    coordinate : str or DataArray
        Dates in any calendar, or numbers.

    Examples
    --------
    >>> future("date")
    future('date')
    """

    def _around(self, places: Array, trained: Array) -> Array:
        return places[:, None, None] + np.array([0, np.inf])


@dataclass(frozen=True, repr=False)
class out_of_season(_OnALine):
    """Exclude curves whose time of year is more than ``window`` from the query's, across New Year too.

    In the Gregorian calendar a date has the same place every year, and 29 February counts as the 28th.

    Parameters
    ----------
    coordinate : str or DataArray
        Dates in any calendar.
    window : str or timedelta
        How far to look on each side.

    Examples
    --------
    >>> out_of_season("date", "45D")
    out_of_season('date', '45D')
    """

    window: Any
    _intervals = 2

    def _places(self, values: Array, trained: Array) -> Array:
        ticks = positions(values, self.coordinate, trained)
        if calendar_of(values) is None:
            raise TypeError(
                f"A season needs dates, but {self.coordinate!r} holds {values.dtype}. Use a date coordinate."
            )
        dates = xr.DataArray(values).dt
        day = dates.dayofyear.values - 1
        if _days_a_year(trained) == 365:
            day = day - ((dates.days_in_year.values == 366) & (day >= 59))
        return day * MICROSECONDS_A_DAY + ticks % MICROSECONDS_A_DAY

    def _around(self, places: Array, trained: Array) -> Array:
        (window,) = finite_sizes(duration(self.window, "window"), "window") + 0.5
        year = _days_a_year(trained) * MICROSECONDS_A_DAY
        return places[:, None, None] + np.array([[window, year - window], [window - year, -window]])


def _days_a_year(dates: Array) -> int:
    return {"360_day": 360, "all_leap": 366}.get(str(calendar_of(dates)), 365)
