"""Results that speak of the reference curves, whose names gain ``_ref``."""

from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.fitted import Answer, Tail
from fxr._labels.layout import stacked
from fxr._labels.reference import Reference
from fxr._labels.results import Coords, dataset_of, described, plain_coords
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Question

_NO_LABEL: dict[str, Any] = {
    "f": np.nan,
    "M": "NaT",
    "m": "NaT",
    "U": "",
    "T": "",
    "S": b"",
    "i": -1,
    "O": None,
}


def _sample_coords(reference: Reference) -> Coords:
    coords = plain_coords(reference.curves, reference.samples.dims)
    return {f"{name}_ref": coordinate for name, coordinate in coords.items() if coordinate.dims}


def reference_tail(reference: Reference) -> Tail:
    """The reference curves as dimensions of a matrix."""
    sizes: Any = {f"{dim}_ref": size for dim, size in reference.samples.sizes.items()}
    coords = {
        name: xr.Variable([f"{dim}_ref" for dim in coordinate.dims], coordinate.data, coordinate.attrs)
        for name, coordinate in _sample_coords(reference).items()
    }
    return Tail(sizes, coords)


def neighbor_question(k: int) -> Question:
    return Question("neighbors", {"distance": np.full(k, np.nan), "index": np.full(k, -1)})


def neighbor_table(reference: Reference, answer: Answer, units: str | None, **attrs: Any) -> xr.Dataset:
    k = answer.arrays["index"].shape[-1]
    tail = Tail({"neighbor": k})
    distance = answer.part("distance", described("distance to the neighbour", units), tail)
    index = answer.part("index", described("position of the neighbour", None), tail)
    for name, coordinate in _sample_coords(reference).items():
        index.coords[name] = _looked_up(stacked(coordinate, reference.samples.sizes), index.variable)
        index.coords[name].attrs = coordinate.attrs
    return dataset_of({"distance": distance, "index": index}, attrs)


def _looked_up(labels: Any, index: xr.Variable) -> xr.Variable:
    if index.chunks is None:
        return xr.Variable(index.dims, _take(index.data, np.asarray(labels)))
    from fxr._chunked.blocks import map_with

    return xr.Variable(index.dims, map_with(_take, index.data, labels, labels.dtype))


def _take(index: Array, labels: Array) -> Array:
    found = labels.take(index)
    if index.size and index.min() < 0:
        is_text = labels.dtype.kind == "O" and isinstance(labels[0], str)
        found[index < 0] = "" if is_text else _NO_LABEL.get(labels.dtype.kind, 0)
    return found
