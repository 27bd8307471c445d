"""The examples run in an empty folder, and show what they say they show."""

import runpy
from pathlib import Path

import pytest
import xarray as xr

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives an example's variables, and the file that it wrote."""
    monkeypatch.chdir(tmp_path)
    return lambda name: (runpy.run_path(str(EXAMPLES / f"{name}.py")), xr.load_dataset(f"{name}.nc"))


def test_leaving_out_whole_pieces_gives_an_honest_error(run):
    names, result = run("replicate_scans")
    leaky, honest = (left_out / new for left_out, new in names["rmse"].values())
    assert leaky < 0.5 < honest < 2
    assert (result.lower < result.upper).all() and "piece" in result.coords


def test_downscaled_rain_is_never_negative_and_the_sea_stays_masked(run):
    names, result = run("analog_downscaling")
    assert result.rain.min() >= 0 and result.p_wet.min() >= 0 and result.p_wet.max() <= 1
    assert (result.rain.isnull() == names["rain"].isnull().all("time")).all()
    assert names["rmse"]["analogs"] < 0.6 * names["rmse"]["climatology"]


def test_the_backtest_beats_climatology_at_first_and_persistence_later(run):
    names, result = run("elnino_backtest")
    rmse = names["rmse"]
    assert (rmse.fxr < rmse.climatology).sel(lead=slice(3)).all()
    assert (rmse.fxr < rmse.persistence).sel(lead=slice(6, None)).all()
    assert dict(result.sizes) == {"time": 252, "lead": 12}


def test_salinity_adds_to_temperature(run):
    names, result = run("ragged_profiles")
    assert names["rmse"]["with salinity"] < 0.5 * names["rmse"]["temperature alone"]
    assert result.oxygen.notnull().all() and result.oxygen.units == "umol kg-1"
