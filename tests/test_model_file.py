"""Saved models come back whole, and anything else is refused clearly."""

from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.testing import assert_identical

import fxr
from fxr.beta import pca, pls, projection
from fxr.exclude import out_of_season, same, within
from fxr.metrics import L2, PCA, PLS, SNV, Derivative, Embedding, Lp, Pairwise

RNG = np.random.default_rng(0)
N = 40
X = xr.DataArray(
    RNG.normal(size=(N, 9)).cumsum(1),
    dims=("sample", "t"),
    coords={
        "sample": [f"é/{i}" for i in range(N)],
        "t": ("t", np.arange(9.0)[::-1], {"units": "days since 2000-01-01"}),
        "core": ("sample", np.array([f"c{i // 4}" for i in range(N)], "S")),
        "date": ("sample", xr.date_range("2000", periods=N, freq="20D", calendar="360_day")),
        "taken": ("sample", pd.date_range("2000", periods=N, freq="37ns")),
    },
    name="a/b <c>",
    attrs={"units": "m", "scale_factor": 3, "odd": {"a": None}},
)
Y = (X.mean("t") + 0.1 * RNG.normal(size=N)).rename(None).drop_attrs().assign_attrs(units="days")
CELLS = xr.concat([X, X * np.nan, X**2], xr.DataArray([5, 6, 7], dims="cell"))
RESPONSES = xr.concat([Y, Y.where(Y > -1) ** 2], pd.Index(["u", "v"], name="what"))
STACKED = X.drop_vars("sample").assign_coords(a=("sample", np.arange(N) // 5), b=("sample", np.arange(N) % 5))
STACKED = STACKED.set_index(sample=["a", "b"])
THETA = np.cos(X.t)
LINEAR = {"method": "local_linear"}

CASES = {
    "default": (X, Y, {}),
    "chosen": (X, Y, LINEAR),
    "stated": (X, Y, {**LINEAR, "k": np.int64(9), "metric": Lp(np.inf), "beta": projection(THETA)}),
    "lists": (
        X,
        Y,
        {
            **LINEAR,
            "k": range(5, 20),
            "metric": [SNV(PCA(3, True, Derivative(1))), PLS(2)],
            "beta": [pca(2), pls(1)],
        },
    ),
    "bandwidths": (
        X,
        Y,
        {"method": "kernel", "bandwidth": np.array([30.0, 40]), "metric": L2(weight=THETA**2)},
    ),
    "rules": (X, Y, {**LINEAR, "exclude": [same(X.core), within("date", pd.Timedelta("30D"))]}),
    "season": (X, Y, {"exclude": out_of_season("date", "120D")}),
    "cells and responses": (CELLS, RESPONSES, {"dim": "t", "sample_dim": "sample"}),
    "dataset": (xr.Dataset({"u": X, "v": (X > 0), "y": Y}), "y", {**LINEAR, "metric": L2(weight={"u": 2})}),
    "stacked": (STACKED, STACKED.std("t"), LINEAR),
    "narrow types": (X.astype("f2"), Y.astype(">f4"), {"method": "kernel"}),
    "chunked": (X.chunk(sample=7), Y, LINEAR),
}


def answers(model, at):
    found = [model.predict(at), model.predict(), model.cdf(at, threshold=[0, 1]), model.interval(at)]
    return [answer.compute() for answer in (*found, model.local_fit(at), model.neighbors(at, k=3), model.cv)]


@pytest.mark.parametrize("case", CASES)
def test_a_reloaded_model_gives_identical_answers(case, tmp_path):
    curves, y, options = CASES[case]
    model, at = curves.fda.fit(y, **options), curves.isel(sample=slice(5)) + 1
    model.to_netcdf(tmp_path / "first.nc")
    fxr.open_model(tmp_path / "first.nc").to_netcdf(tmp_path / "first.nc")
    reloaded = fxr.open_model(str(tmp_path / "first.nc"))
    for ours, theirs in zip(answers(model, at), answers(reloaded, at)):
        assert_identical(ours, theirs)
    assert [path.name for path in tmp_path.iterdir()] == ["first.nc"]


@pytest.mark.parametrize("name", ["default", "local_linear"])
def test_version_1_files_give_the_answers_they_gave_when_saved(name):
    folder = Path(__file__).parent / "fixtures"
    model, expected = fxr.open_model(folder / f"{name}_v1.nc"), xr.load_dataset(folder / "answers_v1.nc")
    np.testing.assert_allclose(model.predict(expected.curves), expected[name], rtol=1e-6)
    np.testing.assert_allclose(model.interval(expected.curves).upper, expected[f"{name}_upper"], rtol=1e-6)


@pytest.mark.parametrize(
    "option",
    [
        {"metric": Embedding(np.abs)},
        {"metric": SNV(Pairwise(lambda a, b: np.abs(a - b).sum()))},
        {"beta": lambda a, b: a[0] - b[0]},
        {"kernel": np.cos},
    ],
)
def test_a_model_with_a_callable_refuses_and_writes_nothing(option, tmp_path):
    with pytest.raises(TypeError, match="your own code"):
        X.fda.fit(Y, **LINEAR, k=8, **option).to_netcdf(tmp_path / "model.nc")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_older_file_whole(tmp_path):
    def unreadable(block):
        raise OSError("the disk went away")

    options = {"method": "kernel", "k": 5, "metric": L2()}
    X.fda.fit(Y, **options).to_netcdf(tmp_path / "model.nc")
    before = (tmp_path / "model.nc").read_bytes()
    broken = X.copy(data=X.chunk(sample=9).data.map_blocks(unreadable, meta=X.data))
    with pytest.raises(OSError, match="went away"):
        broken.fda.fit(Y, **options).to_netcdf(tmp_path / "model.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_other_files_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "model.nc"
    with pytest.raises(FileNotFoundError, match=r"model\.nc"):
        fxr.open_model(path)
    X.fda.fit(Y, method="kernel").to_netcdf(path)
    whole, value = path.read_bytes(), X.values[3, 3].tobytes()
    for damaged in (
        b"",
        b"a,b\n1,2\n",
        whole[: len(whole) // 2],
        whole[:-10],
        whole.replace(value, bytes(8)),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="truncated, damaged"):
            fxr.open_model(path)
    path = tmp_path / "newer.nc"
    path.write_bytes(whole)
    with netCDF4.Dataset(path, "a") as file:
        file.fxr_model_version = 2
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        fxr.open_model(path)
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "data.nc")
    with pytest.raises(ValueError, match="not an fxr model"):
        fxr.open_model(tmp_path / "data.nc")


def test_a_model_too_large_for_memory_stays_on_disk(tmp_path, monkeypatch):
    model = X.fda.fit(Y, **LINEAR)
    model.to_netcdf(tmp_path / "model.nc")
    monkeypatch.setattr("fxr._chunked.blocks.machine_memory", lambda: 1000)
    estimate = fxr.open_model(tmp_path / "model.nc").predict(X)
    assert estimate.chunks
    assert_identical(estimate.compute(), model.predict(X))


def test_reprs_keep_text_as_text():
    model = X.fda.fit(Y.assign_attrs(long_name="<b>fat</b> {0}"), **LINEAR)
    assert "<b>fat</b> {0}" in repr(model) and "left-out RMSE" in repr(model)
    assert "&lt;b&gt;fat&lt;/b&gt; {0}" in model._repr_html_()


def test_changing_the_data_afterwards_does_not_change_a_model():
    curves, y = X.copy(), Y.copy()
    model = curves.fda.fit(y, **LINEAR)
    before = model.predict(X)
    curves[:], y[:] = 0, 0
    assert_identical(model.predict(X), before)
