"""Functions that turn each curve into another curve on the same grid."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Fitted, Tail
from fxr._labels.reference import Reference
from fxr._labels.results import plain_coords
from fxr._labels.roles import Dims, Same, resolve_roles
from fxr._numeric.cells import Question
from fxr._numeric.curvewise import Curvewise
from fxr._numeric.domain import Domain
from fxr._numeric.filters import Transform
from fxr._numeric.training import Training


def along_curves(
    curves: Same,
    dim: Dims,
    sample_dim: Dims,
    transform: Callable[[Domain], Transform],
    describe: Callable[[xr.DataArray, dict[Hashable, xr.DataArray]], dict[str, Any]],
) -> Same:
    """Apply ``transform(domain)`` to rows of curves, under the rule on missing values.

    The result has the input's dimensions and coordinates, and the attributes that ``describe`` makes from
    the input and its argument's coordinates. Each curve variable of a Dataset is treated on its own, and
    its other variables pass through.
    """
    if isinstance(curves, xr.Dataset):
        roles = resolve_roles(curves, dim, sample_dim, pool=True)
        results = {}
        for name in roles.variables or ():
            own = [d for d in roles.argument if d in curves[name].dims]
            results[name] = along_curves(curves[name], own, sample_dim, transform, describe).variable
        return curves.assign(results)

    reference = Reference(curves, None, dim, sample_dim, pool=True)
    grid = reference.grid
    question = Question("curves", {"values": np.full(len(grid.domain.present), np.nan)}, scans=False)
    answer = Fitted(reference, Curvewise(partial(_on_domain, transform))).ask(None, question)
    tail = Tail(dict(zip(grid.dims, grid.shape(None))))
    result = answer.part("values", describe(curves, grid.coordinates), tail)
    variable = grid.unsorted(result.variable).transpose(*curves.dims)
    return xr.DataArray(variable, coords=plain_coords(curves, curves.dims), name=curves.name)


def _on_domain(transform: Callable[[Domain], Transform], training: Training) -> Transform:
    return transform(training.domain)
