"""Coordinates as numbers. Time is measured in the data's own calendar."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._numeric.arrays import Array

MICROSECONDS_A_DAY = 86_400e6
EPOCH = "microseconds since 1970-01-01"  # model files count from it too


def is_time(values: Array) -> bool:
    """Whether these are dates, in any calendar, or durations."""
    if values.dtype.kind == "O" and values.size:
        return isinstance(values.flat[0], datetime.date) or hasattr(values.flat[0], "calendar")
    return values.dtype.kind in "mM"


def calendar_of(values: Array) -> str | None:
    """The calendar of dates, with one name for the Gregorian ones; None for anything else."""
    if not is_time(values) or values.dtype.kind == "m":
        return None
    name = getattr(values.flat[0], "calendar", "standard") if values.size else "standard"
    return "standard" if name == "proleptic_gregorian" else name


def microseconds(values: Array) -> Array:
    """Dates since 1970, or durations, as floats that hold whole seconds exactly. NaT gives NaN."""
    if values.dtype.kind == "O" and hasattr(values.flat[0], "calendar"):
        import cftime

        return np.asarray(cftime.date2num(values, EPOCH), float)
    if values.dtype.kind == "O":
        values = pd.to_datetime(values.ravel(), utc=True).tz_localize(None).values.reshape(values.shape)
    ticks = values.astype(f"{values.dtype.kind}8[us]", copy=False)
    numbers = ticks.view(np.int64).astype(float)
    numbers[np.isnat(ticks)] = np.nan
    return numbers


def as_numbers(coordinate: xr.DataArray) -> Array:
    """A coordinate in float64, with time in days since its earliest value."""
    values = coordinate.values
    if is_time(values):
        ticks = microseconds(values)
        return (ticks - np.nanmin(ticks)) / MICROSECONDS_A_DAY
    if values.dtype.kind not in "iuf":
        raise TypeError(
            f"The coordinate {coordinate.name!r} holds text such as {values.ravel()[:1].tolist()}, not "
            f"numbers or times. Give it numbers with assign_coords({coordinate.name}=...)."
        )
    return values.astype(np.float64)


def duration(gap: Any, name: str) -> float:
    """A time span such as ``"30D"`` in microseconds. A bare number is refused: it has no unit."""
    unitless = isinstance(gap, int | float | np.number) and not isinstance(gap, np.timedelta64)
    if unitless or (isinstance(gap, str) and not any(letter.isalpha() for letter in gap)):
        raise ValueError(f"{name}={gap!r} has no unit, and the coordinate is time. Write it as '{gap}D'.")
    try:
        return pd.Timedelta(gap) / pd.Timedelta(1, "us")
    except ValueError as error:
        raise ValueError(f"{name}={gap!r} is not a fixed time span. Use one like '30D' or '6h'.") from error
