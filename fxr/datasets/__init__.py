"""Small real data sets, and simulations whose true answers are known."""

from fxr.datasets._bundled import elnino, tecator
from fxr.datasets._simulated import simulate, true_cdf

__all__ = ["elnino", "simulate", "tecator", "true_cdf"]
