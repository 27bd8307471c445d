"""``da.fda`` and ``ds.fda``: every function of fxr, with the curves as its first argument."""

from collections.abc import Callable
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import xarray as xr

from fxr import (
    calculus,
    centrality,
    classification,
    decomposition,
    distances,
    distribution,
    forecasting,
    preprocess,
    regression,
    regrid,
    series,
)
from fxr.plot import CurvePlots

Options = ParamSpec("Options")
Result = TypeVar("Result")


class _Method(Generic[Options, Result]):
    """A function bound to the curves, so that both share one signature and one docstring."""

    def __init__(self, function: Callable[Concatenate[Any, Options], Result]) -> None:
        self.function: Any = function

    def __get__(self, accessor: "Accessor | None", owner: type) -> Callable[Options, Result]:
        return self.function if accessor is None else MethodType(self.function, accessor._curves)


@xr.register_dataarray_accessor("fda")
@xr.register_dataset_accessor("fda")
class Accessor:
    """Statistics on the curves that a DataArray, or the variables of a Dataset, hold."""

    def __init__(self, curves: xr.DataArray | xr.Dataset) -> None:
        self._curves = curves

    @property
    def plot(self) -> CurvePlots:
        """Call it to draw the curves; its methods draw the rest."""
        return CurvePlots(self._curves)

    fit = _Method(regression.fit)
    knn_local_linear = _Method(regression.knn_local_linear)
    kernel_regression = _Method(regression.kernel_regression)
    cond_cdf = _Method(distribution.cond_cdf)
    cond_quantile = _Method(distribution.cond_quantile)
    cond_cdf_path = _Method(distribution.cond_cdf_path)

    distance = _Method(distances.distance)
    neighbors = _Method(distances.neighbors)
    weights = _Method(distances.weights)
    small_ball = _Method(distances.small_ball)

    norm = _Method(calculus.norm)
    inner = _Method(calculus.inner)
    derivative = _Method(calculus.derivative)
    interp = _Method(regrid.interp)
    periods = _Method(series.periods)
    windows = _Method(series.windows)
    depth = _Method(centrality.depth)
    outliers = _Method(centrality.outliers)
    smooth = _Method(preprocess.smooth)
    snv = _Method(preprocess.snv)
    forecast = _Method(forecasting.forecast)
    fpca = _Method(decomposition.fpca)
    fpls = _Method(decomposition.fpls)
    transform = _Method(decomposition.transform)
    inverse_transform = _Method(decomposition.inverse_transform)
    classify = _Method(classification.classify)
