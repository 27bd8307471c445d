"""Roles of dimensions, grids, time and attributes: the one way in and out of xarray."""
