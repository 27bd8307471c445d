"""How work is cut for dask. No other layer imports it."""
