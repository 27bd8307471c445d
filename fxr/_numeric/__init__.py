"""Arrays in, arrays out: this layer knows neither xarray nor dask."""
