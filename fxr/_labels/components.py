"""The Dataset that holds a decomposition: how it is written, and how it is read back."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Fitted, Tail
from fxr._labels.results import argument_units, described, plain_coords, title, units_product
from fxr._labels.roles import Curves
from fxr._numeric.arrays import Array
from fxr._numeric.decomposition import Preparation

COMPONENT = "component"


def component_tail(labels: Array) -> Tail:
    coordinate = xr.Variable(COMPONENT, labels, {"long_name": "component"})
    return Tail({COMPONENT: len(labels)}, {COMPONENT: coordinate})


def component_table(
    fitted: Fitted, tail: Tail, prepared: Preparation, settings: dict[str, Any]
) -> xr.Dataset:
    """Everything but the scores. ``settings`` go on the projection, where a merge cannot lose them."""
    reference, learnt, score = fitted.reference, fitted.learnt(), settings.get("score_units")
    curves, grid, table = reference.curves, reference.grid, {}
    for (name, dims), start in zip(grid.variables.items(), grid.domain.edges):
        source = curves[name] if grid.is_dataset else curves
        along = [(argument_units(grid.coordinates[dim]), -prepared.order) for dim in dims]
        units = units_product(("1" if prepared.snv else source.attrs.get("units"), 1), *along)
        what = f"derivative of order {prepared.order} of " if prepared.order else ""
        what += ("standardised " if prepared.snv else "") + title(source, "the curve")
        origin = {"curve": None if source.name is None else str(source.name), **settings}
        sizes, coords = dict(zip(dims, grid.shape(name))), plain_coords(curves, dims)
        coords = {key: c for key, c in coords.items() if c.dims}
        for output, first, attrs in (
            ("components", tail, described(f"component of {what}", units_product((units, 1), (score, -1)))),
            ("mean", Tail(), described(f"mean of {what}", units)),
            ("projection", tail, described("weight of each point in a score", None, **origin)),
        ):
            key = f"{name}_{output}" if grid.is_dataset else output
            values = learnt.arrays[output][..., start : start + np.prod(grid.shape(name))]
            result = learnt.label(
                output, key, attrs, Tail(first.sizes | sizes, first.coords | coords), values
            )
            table[key] = result.copy(data=grid.in_order_of(curves, result.variable).data)
    numbers = {
        "variance": described("variance of the scores", units_product((score, 2))),
        "variance_ratio": described("share of the curves' variance", "1"),
    }
    if reference.y is not None:
        y, y_units = title(reference.y, "y"), reference.y.attrs.get("units")
        table["y_mean"] = learnt.label("y_mean", "y_mean", described(f"mean of {y}", y_units))
        numbers["y_loadings"] = described(f"slope of {y}", units_product((y_units, 1), (score, -1)))
        numbers["y_variance_ratio"] = described(f"share of the variance of {y}", "1")
    return xr.Dataset(table | {key: learnt.label(key, key, attrs, tail) for key, attrs in numbers.items()})


class Stored:
    """A decomposition as the user hands it back, perhaps reopened, merged with more, or cut down."""

    def __init__(self, dataset: xr.Dataset) -> None:
        found = dataset.data_vars if isinstance(dataset, xr.Dataset) else {}
        projections = {
            str(key).removesuffix("projection"): variable.attrs
            for key, variable in found.items()
            if str(key).endswith("projection") and "snv" in variable.attrs
        }
        needed = [prefix + part for prefix in projections or [""] for part in ("mean", "components")]
        if not projections or not {*needed, "variance"} <= set(found):
            raise ValueError(
                f"This needs the Dataset from fpca or fpls, with {[*needed, 'variance']} and the projection "
                f"with its attributes, but has {list(found) or type(dataset).__name__}. Call it on that "
                "result, and pass the new curves or scores as the argument."
            )
        self.is_joint, self.settings = "" not in projections, next(iter(projections.values()))
        self.names = {prefix: attrs.get("curve") for prefix, attrs in projections.items()}
        self.cells = tuple(dim for dim in dataset["variance"].dims if dim != COMPONENT)
        along = [prefix + part for prefix in projections for part in ("components", "projection")]
        self.table = dataset[[*along, *(f"{prefix}mean" for prefix in projections)]].compute()
        if COMPONENT not in self.table.dims:
            self.table = self.table.drop_vars([*along, COMPONENT]).assign(
                {key: self.table[key].expand_dims(COMPONENT) for key in along}
            )
        self.argument = [str(dim) for dim in self.table.dims if dim not in (*self.cells, COMPONENT)]

    def as_curves(self) -> Curves:
        """The mean and then each projection, along ``component``: curves that new ones must resemble."""
        parts: dict[Hashable, xr.Variable] = {}
        for prefix, name in self.names.items():
            mean, projection = (self.table.variables[prefix + part] for part in ("mean", "projection"))
            rows = projection.transpose(COMPONENT, *mean.dims)
            parts[name] = xr.Variable(rows.dims, np.concatenate([mean.values[None], rows.values]))
        coords = plain_coords(self.table, (*self.cells, *self.argument))
        return xr.Dataset(parts, coords) if self.is_joint else xr.DataArray(*parts.values(), coords=coords)
