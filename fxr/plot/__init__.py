"""Plots of curves and models. matplotlib is imported only when one is drawn."""

from fxr.model import Model
from fxr.plot._curves import CurvePlots
from fxr.plot._model import ModelPlots

__all__ = ["CurvePlots", "ModelPlots"]

# Added from here, as the accessor is added to xarray, so that models know nothing of drawing.
Model.plot = property(ModelPlots, doc="The model's plots: see :class:`fxr.plot.ModelPlots`.")  # type: ignore
