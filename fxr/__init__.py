"""Statistics on curves for xarray. Importing it gives every DataArray and Dataset the accessor ``.fda``."""

from fxr import accessor, beta, datasets, exclude, metrics, plot
from fxr._version import __version__
from fxr.calculus import derivative, inner, norm
from fxr.centrality import depth, outliers
from fxr.classification import classify
from fxr.decomposition import fpca, fpls, inverse_transform, transform
from fxr.distances import distance, neighbors, small_ball, weights
from fxr.distribution import GoldenshlugerLepski, cond_cdf, cond_cdf_path, cond_quantile
from fxr.forecasting import forecast
from fxr.model import Model, open_model
from fxr.preprocess import smooth, snv
from fxr.regression import fit, kernel_regression, knn_local_linear
from fxr.regrid import interp
from fxr.series import periods, windows
from fxr.table import from_table

__all__ = [
    "GoldenshlugerLepski",
    "Model",
    "__version__",
    "accessor",
    "beta",
    "classify",
    "cond_cdf",
    "cond_cdf_path",
    "cond_quantile",
    "datasets",
    "depth",
    "derivative",
    "distance",
    "exclude",
    "fit",
    "forecast",
    "fpca",
    "fpls",
    "from_table",
    "inner",
    "interp",
    "inverse_transform",
    "kernel_regression",
    "knn_local_linear",
    "metrics",
    "neighbors",
    "norm",
    "open_model",
    "outliers",
    "periods",
    "plot",
    "small_ball",
    "smooth",
    "snv",
    "transform",
    "weights",
    "windows",
]
