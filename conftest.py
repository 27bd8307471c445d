"""Names that every docstring example may use."""

import numpy as np
import pytest
import xarray as xr

import fxr


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(fxr=fxr, np=np, xr=xr)
