"""Cubic smoothing splines, in time that grows only with the number of points."""

from functools import lru_cache, partial

import numpy as np

from fxr._numeric.arrays import Array, frozen
from fxr._numeric.domain import Domain
from fxr._numeric.filters import Transform

PENALTIES_A_DECADE = 4


def smoothing_spline(domain: Domain, penalty: float | None) -> Transform:
    """Each run's spline at its own points. Without a ``penalty``, GCV picks one for each curve and run."""
    fewest = 4 if penalty is None else 3  # GCV scores every penalty alike on three points
    runs = [run for run in domain.runs() if len(run.coordinate) >= fewest]
    return partial(
        _smooth, [(run.columns.start, *_system(run.coordinate.tobytes(), penalty)) for run in runs]
    )


@lru_cache(maxsize=16)  # grid cells share their coordinate
def _system(buffer: bytes, penalty: float | None) -> tuple[Array, ...]:
    from fxr._numeric.compiled.spline import factorise

    steps = np.abs(np.diff(np.frombuffer(buffer)))
    unit = steps.mean()
    steps = steps / unit
    penalties = _ladder(steps) if penalty is None else np.array([penalty / unit**3])
    factors, freedom = np.zeros((3, len(steps) + 3, len(penalties))), np.empty(len(penalties))
    factorise(steps, penalties, factors, freedom)
    return frozen(np.pad(1 / steps, 1)), frozen(penalties), frozen(factors), frozen(freedom)


def _ladder(steps: Array) -> Array:
    """From nearly interpolating to nearly a line, or to where the equations would lose their digits."""
    low = np.log10(np.quantile(steps, 0.1) ** 3 / 1000)
    high = min(4 * np.log10(len(steps)), 12 + 2 * np.log10(steps.min()))
    return 10 ** np.arange(low, max(low, high) + 0.1, 1 / PENALTIES_A_DECADE)


def _smooth(systems: list[tuple[Array, ...]], rows: Array) -> Array:
    from fxr._numeric.compiled.spline import smooth_rows

    out = rows.copy()
    for system in systems:
        smooth_rows(frozen(rows), *system, out)
    return out
