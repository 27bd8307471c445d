"""The Dataset that holds a decomposition: how it is written, and how it is read back."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Fitted, Tail
from fxr._labels.results import Labelled, argument_units, described, plain_coords, title, units_product
from fxr._labels.roles import Curves, Names
from fxr._numeric.arrays import Array
from fxr._numeric.decomposition import Preparation

COMPONENT = "component"

Factor = tuple[str | None, float]  # units, and their power


def component_tail(labels: Array) -> Tail:
    return Tail.along(COMPONENT, labels, {"long_name": "component"})


def component_table(fitted: Fitted, tail: Tail, prepared: Preparation, metric: str) -> dict[Any, Labelled]:
    """Everything but the scores. The settings go on the projection, where a merge cannot lose them."""
    reference, learnt = fitted.reference, fitted.learnt()
    curves, grid, table = reference.curves, reference.grid, {}

    def factors(source: Curves, dims: Names, power: float) -> list[Factor]:
        own = "1" if prepared.snv else source.attrs.get("units")
        return [(own, 1), *((argument_units(grid.coordinates[d]), power - prepared.order) for d in dims)]

    def with_scores(power: int, *others: Factor) -> str | None:
        score = [] if grid.is_dataset else factors(curves, grid.dims, 0.5)
        return units_product(*others, *((units, p * power) for units, p in score))

    for (name, dims), start in zip(grid.variables.items(), grid.domain.edges):
        source = curves[name] if grid.is_dataset else curves
        own = factors(source, dims, 0)
        what = f"derivative of order {prepared.order} of " if prepared.order else ""
        what += ("standardised " if prepared.snv else "") + title(source, "the curve")
        settings = {"metric": metric, **asdict(prepared), "score_units": with_scores(1)}
        settings["curve"] = None if source.name is None else str(source.name)
        coords = {key: c for key, c in plain_coords(curves, dims).items() if c.dims}
        points = Tail(dict(zip(dims, grid.shape(name))), coords)
        for output, first, attrs in (
            ("components", tail, described(f"component of {what}", with_scores(-1, *own))),
            ("mean", Tail(), described(f"mean of {what}", units_product(*own))),
            ("projection", tail, described("weight of each point in a score", None, **settings)),
        ):
            key = f"{name}_{output}" if grid.is_dataset else output
            values = learnt.arrays[output][..., start : start + np.prod(grid.shape(name))]
            part = learnt.part(output, attrs, first + points, values)
            table[key] = part._replace(variable=grid.unsorted(part.variable))
    numbers = {
        "variance": described("variance of the scores", with_scores(2)),
        "variance_ratio": described("share of the curves' variance", "1"),
    }
    if reference.y is not None:
        y, y_units = title(reference.y, "y"), reference.y.attrs.get("units")
        numbers["y_mean"] = described(f"mean of {y}", y_units)
        numbers["y_loadings"] = described(f"slope of {y}", with_scores(-1, (y_units, 1)))
        numbers["y_variance_ratio"] = described(f"share of the variance of {y}", "1")
    for key, attrs in numbers.items():
        table[key] = learnt.part(key, attrs, None if key == "y_mean" else tail)
    return table


def projections(variables: Mapping[Any, xr.Variable]) -> dict[str, dict[str, Any]]:
    """The settings of each variable of the curve, by the prefix of its names."""
    return {
        str(key).removesuffix("projection"): variable.attrs
        for key, variable in variables.items()
        if str(key).endswith("projection") and "snv" in variable.attrs
    }


class Stored:
    """A decomposition as the user hands it back, perhaps reopened, merged with more, or cut down."""

    def __init__(self, dataset: xr.Dataset) -> None:
        found = dataset.data_vars if isinstance(dataset, xr.Dataset) else {}
        prefixes = projections(dataset.variables) if found else {}
        needed = [prefix + part for prefix in prefixes or [""] for part in ("mean", "components")]
        if not prefixes or not {*needed, "variance"} <= set(found):
            raise ValueError(
                f"This needs the Dataset from fpca or fpls, with {[*needed, 'variance']} and the projection "
                f"with its attributes, but has {list(found) or type(dataset).__name__}. Call it on that "
                "result, and pass the new curves or scores as the argument."
            )
        self.is_joint, self.settings = "" not in prefixes, next(iter(prefixes.values()))
        self.names = {prefix: attrs.get("curve") for prefix, attrs in prefixes.items()}
        self.cells = tuple(dim for dim in dataset["variance"].dims if dim != COMPONENT)
        along = [prefix + part for prefix in prefixes for part in ("components", "projection")]
        self.table = dataset[[*along, *(f"{prefix}mean" for prefix in prefixes)]].compute()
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
        return xr.Dataset(parts, coords) if self.is_joint else xr.DataArray(parts[name], coords)
