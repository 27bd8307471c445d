"""A series' labels as whole steps, in any calendar. A month is one step, whatever its length."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.roles import Same
from fxr._labels.time import as_numbers, calendar_of, is_time, microseconds
from fxr._numeric.arrays import Array


def in_order(series: Same, dim: Hashable) -> Same:
    """The series, earliest first, labelled by position if it had no labels."""
    if dim not in series.dims:
        raise ValueError(f"{dim!r} is not a dimension of the series. Choose from {list(series.dims)}.")
    if dim not in series.indexes:
        return series.assign_coords({dim: series[dim].values})
    index = series.indexes[dim]
    if isinstance(index, pd.MultiIndex):
        raise ValueError(f"{dim!r} is stacked from {list(index.names)}. Give it dates with assign_coords.")
    if index.hasnans:
        raise ValueError(f"{dim!r} has missing labels. Drop them: series.sel({dim}=series.{dim}.notnull()).")
    if not index.is_unique:
        raise ValueError(
            f"{dim!r} holds {index[index.duplicated()][0]} more than once. Keep one with "
            f"drop_duplicates({dim!r}), or average them with groupby({dim!r}).mean()."
        )
    return series if index.is_monotonic_increasing else series.sortby(dim)


def evenly_chunked(series: Same, dim: Hashable) -> Same:
    """With whatever is chunked along ``dim`` in equal chunks, as zarr demands."""

    def even(variable: xr.Variable) -> xr.Variable:
        return variable.chunk({dim: max(variable.chunksizes[dim])})

    def lazy(variables: Any) -> dict[Hashable, xr.Variable]:
        return {name: even(variable) for name, variable in variables.items() if dim in variable.chunksizes}

    if chunked := lazy(series.coords.variables):
        series = series.assign_coords(chunked)
    if isinstance(series, xr.Dataset):
        return series.assign(lazy(series.data_vars.variables))
    return series.copy(deep=False, data=even(series.variable).data) if series.chunks else series


def are_months(index: Any) -> bool:
    """Whether these ascending dates stand for months, or for quarters or years."""
    if calendar_of(index.values) is None or len(index) < 2:
        return False
    if index[1] - index[0] < datetime.timedelta(days=24):
        return False
    months = np.diff(12 * np.asarray(index.year) + np.asarray(index.month))
    # Every 30 days drifts through the month; monthly stamps stay near its start, middle or end.
    return bool(months.min() >= 1 and np.ptp(np.asarray(index.day)) <= 3)


@dataclass(frozen=True)
class Steps:
    """Where each label of an ascending series falls on a regular grid that may have holes."""

    index: Any
    numbers: Array  # steps since the first label
    size: float  # of one step: in months if `monthly`, in microseconds for other time
    monthly: bool

    @classmethod
    def of(cls, coordinate: xr.DataArray) -> "Steps":
        index, dim = coordinate.to_index(), coordinate.name
        if getattr(index, "tz", None):
            index = index.tz_convert(None)
        if len(index) < 2:
            raise ValueError(f"The series has {len(index)} steps along {dim!r}; it needs at least two.")
        monthly = are_months(index)
        if monthly:
            ticks = 12.0 * np.asarray(index.year) + np.asarray(index.month)
        else:
            ticks = microseconds(index.values) if is_time(index.values) else as_numbers(coordinate)
        gaps = np.diff(ticks)
        if gaps.min() == gaps.max():
            return cls(index, np.arange(len(index)), float(gaps[0]), monthly)
        size = np.quantile(gaps, 0.5, method="lower")
        whole = np.maximum(np.rint(gaps / size), 1)
        uneven = np.abs(gaps / size - whole) > 0.1
        if uneven.any():
            at = uneven.argmax()
            raise ValueError(
                f"{dim!r} is not evenly spaced: from {index[at]} to {index[at + 1]} is {gaps[at] / size:.3g} "
                f"times the usual step. Make it even with resample or interp, or count rows as steps "
                f"with drop_vars({dim!r})."
            )
        return cls(index, np.concatenate([[0], np.cumsum(whole)]).astype(np.int64), float(size), monthly)

    def positions(self, numbers: Array) -> Array:
        """Where these steps are in the series; -1 for those it lacks."""
        found = np.minimum(np.searchsorted(self.numbers, numbers), len(self.numbers) - 1)
        return np.where(self.numbers[found] == numbers, found, -1)

    def labels(self, numbers: Array) -> Array:
        """The labels of these steps, continued into holes and past the end."""
        found = self.positions(numbers)
        labels = self.index.values[found]
        absent, which = np.unique(numbers[found < 0], return_inverse=True)
        if absent.size:
            labels[found < 0] = np.array([self._continued(int(n)) for n in absent], labels.dtype)[which]
        return labels

    def _continued(self, number: int) -> Any:
        before = np.searchsorted(self.numbers, number) - 1
        last, ahead = self.index.values[before], (number - self.numbers[before]) * self.size
        if self.monthly:
            return self._months_after(int(before), int(ahead))
        if self.index.dtype.kind in "mM":
            return last + np.timedelta64(int(ahead), "us")
        return last + (datetime.timedelta(microseconds=ahead) if is_time(self.index.values) else ahead)

    def _months_after(self, position: int, months: int) -> Any:
        date = self.index[position]
        year, month = divmod(12 * date.year + date.month - 1 + months, 12)
        # Stamps in mid-month differ from month to month, so copy the latest one of the same month.
        alike = np.flatnonzero(np.asarray(self.index[: position + 1].month) == month + 1)
        date = self.index[alike[-1]] if alike.size else date
        first = date.replace(year=year, month=month + 1, day=1)
        at_end = date.day == _month_length(date)
        moved = first.replace(day=_month_length(first) if at_end else min(date.day, _month_length(first)))
        return moved.to_datetime64() if isinstance(moved, pd.Timestamp) else moved


def _month_length(date: Any) -> int:
    return date.days_in_month if isinstance(date, pd.Timestamp) else date.daysinmonth
