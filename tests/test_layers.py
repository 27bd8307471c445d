"""Imports point down the layers, and importing fxr stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import fxr

PACKAGE = Path(fxr.__file__).parent
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
# From the bottom up. Whatever is not named here is a labelled function, and sits at None.
LAYERS = [
    {"_numeric", "_version"},
    {"_chunked"},
    {"_labels"},
    {"metrics", "beta", "exclude"},
    None,
    {"plot", "sklearn", "datasets"},
    {"accessor"},
    {"__init__"},
]


def layer(name):
    return next((i for i, names in enumerate(LAYERS) if names and name in names), LAYERS.index(None))


def imports(path):
    for node in ast.walk(ast.parse((PACKAGE / path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=str)
def test_imports_point_down(path):
    own = Path(path.parts[0]).stem
    for root, *rest in imports(path):
        if root == "fxr":
            assert layer(rest[0] if rest else "__init__") <= layer(own), rest
        assert root not in ("dask", "distributed") or own == "_chunked"
        assert root not in ("xarray", "pandas") or own not in ("_numeric", "_chunked")
        assert root not in ("numba", "llvmlite") or "compiled" in path.parts


def test_import_leaves_the_heavy_libraries_alone():
    code = "import sys, xarray; before = set(sys.modules); import fxr; print(*set(sys.modules) - before)"
    added = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {name.split(".")[0] for name in added} & {"numba", "dask", "scipy", "matplotlib", "sklearn"}
