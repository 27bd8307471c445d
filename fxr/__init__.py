"""Statistics on curves for xarray."""
