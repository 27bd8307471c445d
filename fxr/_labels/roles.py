"""Which dimension is the argument, which counts curves, and which indexes models."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import xarray as xr

Curves: TypeAlias = xr.DataArray | xr.Dataset
Dims: TypeAlias = str | Sequence[Hashable] | None
Names: TypeAlias = tuple[Hashable, ...]
Same = TypeVar("Same", xr.DataArray, xr.Dataset)  # a result of the same kind as the input


@dataclass(frozen=True)
class Roles:
    argument: Names
    sample: Names
    cell: Names
    variables: Names | None  # those of a Dataset that make the curve


def resolve_roles(
    curves: Curves, dim: Dims, sample_dim: Dims, y: xr.DataArray | None = None, pool: bool = False
) -> Roles:
    """Infer what the user left open, by name and never by position.

    With ``pool``, for work on each curve alone, several leftover dimensions all count curves.
    """
    if not isinstance(curves, xr.DataArray | xr.Dataset):
        raise TypeError(f"The curves must be a DataArray or a Dataset, not {type(curves).__name__}.")
    argument, sample = _names(dim, "dim", curves), _names(sample_dim, "sample_dim", curves)
    if shared := set(argument) & set(sample):
        raise ValueError(f"{shared.pop()!r} is both `dim` and `sample_dim`. Give each its own dimension.")
    if not argument:
        argument = _infer_argument(curves, sample, y)
    variables = _curve_variables(curves, argument, sample) if isinstance(curves, xr.Dataset) else None
    dims = curves.dims if variables is None else dims_of([curves.variables[name] for name in variables])
    rest = tuple(name for name in dims if name not in argument + sample)
    if sample_dim is None and (pool or len(rest) <= 1):
        return Roles(argument, rest, (), variables)
    if not sample:
        raise ValueError(
            f"Cannot tell which of {list(rest)} counts the curves. Name one or several, as in "
            f"sample_dim={rest[0]!r}; the others then index independent models."
        )
    return Roles(argument, sample, rest, variables)


def as_names(value: Dims) -> Names:
    """None, one name or several, as a tuple without repeats."""
    if value is None:
        return ()
    return (value,) if isinstance(value, str) else tuple(dict.fromkeys(value))


def _names(value: Dims, option: str, curves: Curves) -> Names:
    names = as_names(value)
    for name in names:
        if name not in curves.dims:
            raise ValueError(
                f"{option}={name!r} is not a dimension of the curves. Choose from {list(curves.dims)}."
            )
    return names


def dims_of(variables: list[xr.Variable]) -> Names:
    """Those of any of the variables, in the order met."""
    return tuple(dict.fromkeys(name for variable in variables for name in variable.dims))


def _numeric(dataset: xr.Dataset) -> dict[Hashable, xr.Variable]:
    """The data variables that could be curves: numbers that are not a coordinate's cell bounds."""
    bounds = {v.attrs.get("bounds") or v.encoding.get("bounds") for v in dataset.variables.values()}
    found = {name: dataset.variables[name] for name in dataset.data_vars if name not in bounds}
    return {name: variable for name, variable in found.items() if variable.dtype.kind in "biuf"}


def _infer_argument(curves: Curves, sample: Names, y: xr.DataArray | None) -> Names:
    dims = dims_of(list(_numeric(curves).values())) if isinstance(curves, xr.Dataset) else curves.dims
    choices = [name for name in dims if name not in sample]
    lacking = [name for name in choices if y is not None and name not in y.dims]
    for candidates in (lacking, choices):
        if len(candidates) == 1:
            return (candidates[0],)
    example = f", as in dim={(lacking or choices)[-1]!r}" if choices else ""
    if isinstance(curves, xr.Dataset) and len(lacking) > 1:
        example += f", or dim={lacking} for variables on each of them"
    raise ValueError(f"Cannot tell which of {choices} is the curves' argument. Name it with `dim`{example}.")


def _curve_variables(dataset: xr.Dataset, argument: Names, sample: Names) -> Names:
    along = {name: set(v.dims) for name, v in _numeric(dataset).items() if set(v.dims) & set(argument)}
    # A variable with the argument alone (a mask, a mean) is the same for every curve.
    varying = [name for name, dims in along.items() if dims - set(argument) and dims >= set(sample)]
    names = tuple(varying or (() if sample else along))
    if not names:
        raise ValueError(
            f"No numeric variable of the Dataset has the dimensions {list(argument + sample)}. "
            f"It has {list(dataset.data_vars)}; check `dim` and `sample_dim`."
        )
    return names
