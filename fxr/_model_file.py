"""A model as one netCDF file: its training data, its options, and what it learnt. See docs/model-file.md."""

import json
import os
from pathlib import Path
from typing import Any
from uuid import uuid4

import xarray as xr

from fxr._labels.archive import Writer, decode
from fxr._labels.description import Description
from fxr._labels.fitted import Fitted
from fxr._labels.reference import Reference
from fxr._labels.spans import Exclusions
from fxr._recipes import Recipe
from fxr._version import __version__

FORMAT_VERSION = 1


def write(recipe: Recipe, fitted: Fitted, path: Path) -> None:
    reference, writer = fitted.reference, Writer()
    roles = reference.roles
    content = {
        "recipe": recipe,
        "curves": reference.curves if roles.variables is None else reference.curves[list(roles.variables)],
        "y": reference.y,
        "dim": roles.argument,
        "sample_dim": roles.sample,
        "rules": fitted.exclusions.stated,
        "windows": fitted.exclusions.windows,
        "learnt": fitted.cells.learnt if fitted.method.chooses else None,
    }
    manifest = json.dumps({name: writer.encode(value, name) for name, value in content.items()})
    attrs = {"fxr_model_version": FORMAT_VERSION, "written_by": f"fxr {__version__}", "manifest": manifest}
    encoding = {
        name: {"_FillValue": None, "fletcher32": bool(variable.ndim and variable.size)}
        for name, variable in writer.arrays.items()
    }
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {str(path.parent)!r} does not exist. Create it first.")
    # Beside the target, so that the rename is atomic and a failure leaves an older file whole.
    draft = path.with_name(f".{path.name}.{uuid4().hex}.tmp")
    try:
        xr.Dataset(writer.arrays, attrs=attrs).to_netcdf(draft, engine="netcdf4", encoding=encoding)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> tuple[Recipe, Fitted]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no model file at {str(path)!r}.")
    try:
        content = _content(path)
    except (OSError, RuntimeError, LookupError, json.JSONDecodeError) as error:
        raise ValueError(
            f"{str(path)!r} is not a whole fxr model: it is truncated, damaged, or not netCDF. Copy it "
            "again, or save the model anew with Model.to_netcdf."
        ) from error
    recipe = content["recipe"]
    reference = Reference(content["curves"], content["y"], content["dim"], content["sample_dim"])
    exclusions = Exclusions(tuple(map(tuple, content["rules"])), content["windows"])
    return recipe, Fitted(reference, recipe.method(reference), exclusions, content["learnt"])


def _content(path: Path) -> dict[str, Any]:
    from fxr._chunked.blocks import machine_memory

    with xr.open_dataset(path, engine="netcdf4", decode_cf=False) as file:
        version = file.attrs.get("fxr_model_version")
        if version is None:
            raise ValueError(
                f"{str(path)!r} is netCDF but not an fxr model. Read data with xarray.open_dataset; "
                "models come from Model.to_netcdf."
            )
        if version != FORMAT_VERSION:
            raise ValueError(
                f"{str(path)!r} has model format version {version}, from a newer fxr "
                f"({file.attrs.get('written_by')}). This one reads version {FORMAT_VERSION}: upgrade fxr."
            )
        stay_on_disk = file.nbytes > machine_memory() / 4
        arrays = {}
        for name, variable in file.variables.items():
            lazy = stay_on_disk and str(name).rsplit("_", 1)[0] == "curves"
            arrays[str(name)] = variable.chunk("auto").data if lazy else variable.values
        manifest = json.loads(file.attrs["manifest"])
    classes = {cls.__name__: cls for base in (Description, Recipe) for cls in _descendants(base)}
    return {name: decode(entry, arrays, classes) for name, entry in manifest.items()}


def _descendants(base: type) -> list[type]:
    children: list[type] = base.__subclasses__()
    own = [cls for cls in children if cls.__module__.startswith("fxr.")]
    return own + [descendant for cls in own for descendant in _descendants(cls)]
