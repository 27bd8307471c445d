"""Real data that ship with the package."""

from importlib import resources

import xarray as xr


def tecator() -> xr.Dataset:
    """Near-infrared spectra of 215 meat samples, with their fat, water and protein content.

    The customary split trains on the first 172 samples and tests on the other 43.

    Returns
    -------
    xarray.Dataset
        ``absorbance`` (sample, wavelength) at 100 wavelengths from 850 to 1050 nm, and ``fat``, ``water``
        and ``protein`` (sample) in percent.

    Notes
    -----
    Recorded on a Tecator Infratec Food and Feed Analyzer, and contributed to StatLib by Hans Henrik
    Thodberg. The data are in the public domain. Keep the attribute ``permission_note`` with any copy, and
    read it before publishing results.

    Examples
    --------
    >>> import fxr
    >>> dict(fxr.datasets.tecator().sizes)
    {'sample': 215, 'wavelength': 100}
    """
    return _load("tecator.nc")


def elnino() -> xr.Dataset:
    """Monthly sea surface temperature of the Niño 1+2 region, 1950 to 2010.

    The data are one series, which ``periods`` or ``windows`` cuts into curves.

    Returns
    -------
    xarray.Dataset
        ``sst`` (time) in degrees Celsius, each month labelled by its first day.

    Notes
    -----
    ERSST.V3B, from the Climate Prediction Center of NOAA's National Weather Service. Public domain.

    Examples
    --------
    >>> import fxr
    >>> fxr.datasets.elnino().sst.sel(time="1950-01").item()
    23.11
    """
    return _load("elnino.nc")


def _load(name: str) -> xr.Dataset:
    with resources.as_file(resources.files("fxr.datasets") / name) as path:
        return xr.load_dataset(path, engine="netcdf4").drop_encoding()
