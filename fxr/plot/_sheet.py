"""One set of curves, ready to draw."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fxr._labels.layout import stacked
from fxr._labels.reference import Reference, split_response
from fxr._labels.roles import Curves, resolve_roles
from fxr._numeric.arrays import Array
from fxr.plot._canvas import label_axis, only, positions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SELECT = "Select one, as in .isel({{}: 0})."


class Sheet:
    """One variable along one argument. ``values`` is (curve, point), and stays lazy if it was."""

    def __init__(self, curves: Curves, y: Any, dim: Any, sample_dim: Any, variable: Hashable = None) -> None:
        curves, y = split_response(curves, y)
        roles = resolve_roles(curves, dim, sample_dim, y)
        self.roles: dict[str, Any] = {"dim": roles.argument, "sample_dim": roles.sample}
        self.variable = _one_variable(roles.variables, variable)
        self.curves = self.part_of(curves)
        arguments = [name for name in roles.argument if name in self.curves.dims]
        if len(arguments) > 1:
            raise ValueError(
                f"The curves are fields over {arguments}, and a plot shows one argument. Select a slice."
            )
        self.dim = arguments[0]
        pool = f"{SELECT} Or draw them together, by adding it to `sample_dim`."
        self.curves = only(self.curves, (self.dim, *roles.sample), "The input", pool)
        self._reference = Reference(self.curves, None, [self.dim], roles.sample)
        self.argument = self._reference.grid.coordinates[self.dim]
        self.x, self.values = positions(self.argument.values), self._reference.values[0]
        self.y = y

    def part_of(self, curves: Any) -> xr.DataArray:
        """The variable that is drawn, from anything shaped like the curves."""
        return curves if self.variable is None else curves[self.variable]

    def flat(self, each: xr.DataArray, what: str) -> Array:
        """One value for each curve, in the order of ``values``."""
        each = only(self._reference.aligned(each, what), self.roles["sample_dim"], what, SELECT)
        return np.asarray(stacked(each.variable, self._reference.samples.sizes))

    def rows(self, index: Array) -> Array:
        return positions(np.asarray(self.values[index]))

    def line(self, curve: xr.DataArray, what: str) -> Array:
        """One other curve, at ``x``."""
        return positions(self._reference.grid.select(only(curve, [self.dim], what, SELECT), what)[0].values)

    def some(self, most: int) -> Array:
        """Up to ``most`` positions, shuffled so that no class or period is painted over the rest."""
        count = len(self.values)
        return np.random.default_rng(0).choice(count, min(count, most), replace=False)

    def envelope(self, members: Any = True) -> Array:
        """The least and the greatest value of some curves at each point, in one pass."""
        table = xr.DataArray(self.values, dims=("curve", "point"))
        table = table.where(np.isfinite(table) & np.reshape(members, (-1, 1)))
        ends = xr.Dataset(
            {"low": table.fillna(np.inf).min("curve"), "high": table.fillna(-np.inf).max("curve")}
        )
        return positions(ends.to_dataarray().values)

    def label(self, ax: "Axes") -> "Axes":
        label_axis(ax.xaxis, self.argument)
        label_axis(ax.yaxis, self.curves)
        return ax


def _one_variable(names: tuple[Hashable, ...] | None, chosen: Hashable) -> Hashable:
    if chosen is None and len(names or ()) <= 1:
        return names[0] if names else None
    if names is None:
        raise ValueError(
            f"variable={chosen!r} picks from a Dataset, but the curves are one DataArray. Omit it."
        )
    if chosen not in names:
        raise ValueError(
            f"The curve is made of {list(names)}, and a plot shows one. Pass variable={names[0]!r}."
        )
    return chosen
