"""Checks on the numbers that users pass as options."""

from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Tail
from fxr._numeric.arrays import Array


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name}={value!r} must be a whole number, {least} or more.")
    return int(value)


def numbers(values: Any, name: str, low: float = -np.inf, high: float = np.inf) -> Array:
    """One number or a list of them, each from ``low`` to ``high``, as an array of 0 or 1 dimensions."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or not array.size:
        raise ValueError(f"{name}={values!r} must be a number or a list of numbers.")
    if (wrong := ~((array >= low) & (array <= high))).any():
        bounds = f"from {low:g} to {high:g}" if high < 1e300 else f"finite and {low:g} or more"
        raise ValueError(f"{name}={array[wrong][0]} must be {bounds if low > -np.inf else 'a number'}.")
    return array


def finite_sizes(values: Any, name: str) -> Array:
    """Ascending candidates that are finite and not negative."""
    return np.unique(numbers(values, name, 0, np.finfo(float).max)).astype(float)


def along(name: str, values: Array, attrs: dict[str, Any]) -> Tail:
    """A dimension for a list of values, or a scalar coordinate for one."""
    dims = (name,)[: values.ndim]
    return Tail(dict(zip(dims, values.shape)), {name: xr.Variable(dims, values, attrs)})
