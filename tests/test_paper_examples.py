"""The quickstart and the papers' reproductions run from any folder, and show what the manual says."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import fxr

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return capsys.readouterr().out

    yield run
    plt.close("all")


def rows(output, label):
    """The numbers of each printed row that starts with the label."""
    return np.array([row.split() for row in re.findall(rf"(?m)^ *{label} +([-\d. ]+)$", output)], float)


def test_quickstart(run, tmp_path):
    output = run("quickstart.py")
    result = xr.load_dataset(tmp_path / "fat.nc")
    error = np.sqrt(((result.fat - fxr.datasets.tecator().fat) ** 2).mean()).item()
    assert rows(output, "default model").item() == round(error, 2) < 0.7
    assert result.cdf.dims == ("sample", "threshold") and result.fat.units == "percent"
    assert (tmp_path / "fat.png").exists()


def test_local_linear_improves_with_n_and_has_the_smaller_bias(run, tmp_path):
    output = run("paper_local_linear.py", "--quick")
    assert (rows(output, "800") < rows(output, "100")).all()
    assert rows(output, "local linear").item() < rows(output, "Nadaraya-Watson").item() / 3
    assert (tmp_path / "paper-local-linear.png").exists()


def test_selection_lies_between_the_best_bandwidth_and_ignoring_the_curves(run, tmp_path):
    output = run("paper_conditional_cdf.py", "--quick", "--output", "figures")
    default, unconditional, _ = rows(output, "geometric mean").T
    assert len(default) == 2 and (default > 1).all() and (default < 0.7 * unconditional).all()
    assert len(list((tmp_path / "figures").glob("paper-cdf-*.png"))) == 2
