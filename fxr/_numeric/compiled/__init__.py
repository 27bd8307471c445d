"""The numba kernels and their one compile policy.

Importing this package imports numba, so callers import it inside functions.
"""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_UNWRAPPED: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile serially and without the GIL, cached on disk wherever a cache can be written."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder
        return numba.njit(**_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what only kernels call. With no way in from Python, it compiles much sooner."""
    return numba.njit(**_UNWRAPPED)(function)
