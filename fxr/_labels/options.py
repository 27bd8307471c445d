"""Checks on the plain values that users pass as options."""

from collections.abc import Iterable
from typing import Any

import numpy as np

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


def require_one_of(value: Any, name: str, choices: Iterable[str]) -> None:
    choices = list(choices)
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of {choices}, not a {type(value).__name__}.")
    if value not in choices:
        raise ValueError(f"{name}={value!r} is unknown. Choose from {choices}.")
