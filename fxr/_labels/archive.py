"""Labelled values as JSON plus plain arrays, so that a netCDF file returns them exactly, with no pickle.

Users' names and attributes live in the JSON. So netCDF never rejects a name, and no reader decodes a value
because of what its attributes say.
"""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels.time import EPOCH


class Writer:
    """``encode`` returns JSON, and gathers in ``arrays`` the variables that it refers to."""

    def __init__(self) -> None:
        self.arrays: dict[str, xr.Variable] = {}

    def encode(self, value: Any, name: str) -> Any:
        if isinstance(value, datetime.timedelta | np.timedelta64):
            return {"timedelta": pd.Timedelta(value).value}
        if isinstance(value, np.number | np.bool_):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple | range):
            return [self.encode(item, name) for item in value]
        if isinstance(value, xr.DataArray | xr.Dataset):
            return self._labelled(value, name)
        if isinstance(value, Mapping):
            return {"mapping": [[self.encode(k, name), self.encode(v, name)] for k, v in value.items()]}
        if is_dataclass(value) and type(value).__module__.startswith("fxr."):
            options = {field.name: self.encode(getattr(value, field.name), name) for field in fields(value)}
            return {"class": type(value).__name__, "fields": options}
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), name)
        raise TypeError(
            f"This model holds {getattr(value, '__name__', value)!r}, your own code, which a model file "
            "cannot keep. Use a built-in metric, beta and kernel, and give weights or theta as a DataArray."
        )

    def _labelled(self, value: xr.DataArray | xr.Dataset, name: str) -> Any:
        stacked = {
            d: index.names for d, index in value.indexes.items() if d in value.dims and index.nlevels > 1
        }
        value = value.reset_index(list(stacked)) if stacked else value
        data = value.data_vars if isinstance(value, xr.Dataset) else {value.name: value}
        return {
            "labelled": type(value).__name__,
            "data": [self._variable(key, item.variable, name) for key, item in data.items()],
            "coords": [self._variable(key, c, f"{name}_coord") for key, c in value.coords.variables.items()],
            "stacked": [[dim, list(levels)] for dim, levels in stacked.items()],
        }

    def _variable(self, key: Any, variable: xr.Variable, name: str) -> Any:
        attrs = {str(k): v if isinstance(v, str | int | float) else str(v) for k, v in variable.attrs.items()}
        lazy = variable.chunks is not None and variable.dtype.kind in "biuf"
        array = self._array(variable.data if lazy else variable.values, name)
        return {"name": self.encode(key, name), "dims": list(variable.dims), "attrs": attrs, "values": array}

    def _array(self, values: Any, name: str) -> Any:
        values = values.astype(object) if values.dtype.kind == "T" else values  # NumPy's variable-width text
        entry: dict[str, Any] = {"dtype": values.dtype.newbyteorder("=").str}
        kind = values.dtype.kind
        first: Any = values.flat[0] if kind == "O" and values.size else None
        if hasattr(first, "calendar"):
            import cftime

            entry["calendar"] = first.calendar
            values = np.asarray(cftime.date2num(values, EPOCH), np.int64)
        elif kind in "OUS":
            items = (np.char.decode(values, "latin-1") if kind == "S" else values).ravel().tolist()
            return entry | {"items": [_label(item) for item in items], "shape": values.shape}
        elif kind in "mMb" or (values.dtype.itemsize == 2 and kind == "f"):
            values = values.astype({"b": np.int8, "f": np.float32}.get(kind, np.int64))
        count = sum(key.rsplit("_", 1)[0] == name for key in self.arrays)
        name = f"{name}_{count}"
        self.arrays[name] = xr.Variable([f"{name}_dim{axis}" for axis in range(values.ndim)], values)
        return entry | {"array": name}


def _label(item: Any) -> Any:
    if isinstance(item, datetime.date):
        return {"date": item.isoformat()}
    if isinstance(item, str | int | float | np.number):
        return item.item() if isinstance(item, np.number) else item
    return None if pd.isna(item) is True else str(item)


def decode(entry: Any, arrays: Mapping[str, Any], classes: Mapping[str, Callable[..., Any]]) -> Any:
    """The inverse of ``Writer.encode``. Only ``classes`` can be made, so a file cannot run code."""

    def inner(part: Any) -> Any:
        return decode(part, arrays, classes)

    def variables(parts: list[Any]) -> dict[Any, xr.Variable]:
        return {_hashable(v["name"]): xr.Variable(v["dims"], inner(v["values"]), v["attrs"]) for v in parts}

    match entry:
        case list():
            return [inner(item) for item in entry]
        case {"timedelta": nanoseconds}:
            return pd.Timedelta(nanoseconds)
        case {"date": text}:
            return pd.Timestamp(text)
        case {"mapping": pairs}:
            return {_hashable(key): inner(value) for key, value in pairs}
        case {"class": name, "fields": options}:
            return classes[name](**{key: inner(value) for key, value in options.items()})
        case {"labelled": kind}:
            data, coords = variables(entry["data"]), variables(entry["coords"])
            ((name, first), *_) = data.items()
            value = xr.Dataset(data, coords) if kind == "Dataset" else xr.DataArray(first, coords, name=name)
            return value.set_index(dict(entry["stacked"])) if entry["stacked"] else value
        case {"items": items, "dtype": dtype}:
            items = (
                [item.encode("latin-1") for item in items] if np.dtype(dtype).kind == "S" else inner(items)
            )
            return np.array(items, dtype).reshape(entry["shape"])
        case {"array": name, "calendar": calendar}:
            import cftime

            return np.asarray(cftime.num2date(np.asarray(arrays[name]), EPOCH, calendar))
        case {"array": name, "dtype": dtype}:
            return arrays[name] if arrays[name].dtype == dtype else arrays[name].astype(dtype)
    return entry


def _hashable(name: Any) -> Any:
    return tuple(name) if isinstance(name, list) else name
