from io import StringIO

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fxr.table import from_table

VALUES = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]
ROWS = "a,9.5,0.1,0.2,0.3\nb,21,0.4,0.5,0.6\n"
CLEAN = "sample,fat,850,852,854\n" + ROWS


def read(text, **options):
    return from_table(pd.read_csv(StringIO(text), **options))


@pytest.mark.parametrize(
    ("headers", "points", "units"),
    [
        ("850,852,854", [850, 852, 854], None),
        ("X850,X852.5,X854", [850, 852.5, 854], None),
        ("850 nm,852nm, 854 NM ", [850, 852, 854], "nm"),
        ("X850.nm,X852.nm,X854.nm", [850, 852, 854], "nm"),
        ('"850,5",851,"851,5"', [850.5, 851, 851.5], None),
        ("abs_850_5,abs_851,abs_852", [850.5, 851, 852], None),
        ("850,850.1,850.2", [850, 850.1, 850.2], None),
        ("8.5E+02,8.52E+02,8.54E+02", [850, 852, 854], None),
        ("-2,0,2", [-2, 0, 2], None),
        ("4000 cm-1,3998 cm-1,3996 cm-1", [4000, 3998, 3996], "cm-1"),
    ],
)
def test_headers_become_the_coordinate(headers, points, units):
    data = read(f"sample,fat,{headers}\n{ROWS}")
    dim = "wavenumber" if units == "cm-1" else "wavelength"
    assert data.spectra.dims == ("sample", dim) and data.spectra.values.tolist() == VALUES
    assert data[dim].values.tolist() == points and data[dim].attrs.get("units") == units
    assert data.fat.values.tolist() == [9.5, 21] and data["sample"].values.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), {"sep": ";", "decimal": ","}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace("\n", ",\n") + ",,,,,\n", {}),
        (CLEAN.replace("sample", ""), {}),
        (CLEAN, {"index_col": 0}),
        (CLEAN, {"dtype_backend": "numpy_nullable"}),
        ("854,sample,850,fat,852\n0.3,a,0.1,9.5,0.2\n0.6,b,0.4,21,0.5\n", {}),
    ],
)
def test_the_same_table_saved_otherwise(text, options):
    xr.testing.assert_identical(read(text, **options), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "options", "layout"),
    [
        ("Wavelength (nm),a,b\n850,0.1,0.4\n852,0.2,0.5\n854,0.3,0.6\n", {}, "auto"),
        ("nm,a,b\n850,0.1,0.4\n852,0.2,0.5\n854,0.3,0.6\n", {"index_col": 0}, "auto"),
        (",wavelength,a,b\n0,850,0.1,0.4\n1,852,0.2,0.5\n2,854,0.3,0.6\n", {}, "auto"),
        ("x,a,b\n850,0.1,0.4\n852,0.2,0.5\n854,0.3,0.6\n", {}, "columns"),
    ],
)
def test_one_spectrum_a_column(text, options, layout):
    data = from_table(pd.read_csv(StringIO(text), **options), layout=layout)
    xr.testing.assert_equal(data.spectra, read(CLEAN).spectra)


def test_replicate_labels_become_a_coordinate_beside_the_dimension():
    assert read(CLEAN.replace("b,", "a,")).sample_id.values.tolist() == ["a", "a"]
    assert read(CLEAN.replace("b,", "a,").replace("sample", "core"), index_col=0).core.dims == ("sample",)


def test_awkward_columns_save_and_the_table_is_left_alone(tmp_path):
    frame = pd.DataFrame(
        {
            "N (g/kg)": pd.array([1, None], "Int64"),
            "% fat": [1.0, 2.0],
            "pH7": [6.0, 7.0],
            "site": ["Montréal", None],
            "kind": pd.Categorical(["x", "y"]),
            "when": pd.date_range("2020", periods=2, tz="UTC"),
            850.0: [0.1, 0.2],
            852.0: [0.3, 0.4],
        }
    )
    before = frame.copy()
    data = from_table(frame, name="absorbance", dim="band", sample_dim="scan")
    data.to_netcdf(tmp_path / "table.nc")
    saved = xr.load_dataset(tmp_path / "table.nc")
    np.testing.assert_array_equal(saved["N (g_kg)"], [1, np.nan])
    assert saved["N (g_kg)"].long_name == "N (g/kg)" and saved.site[0] == "Montréal" and "pH7" in saved
    data.absorbance[:] = 0
    data["pH7"][:] = 0
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace(",", ";"), {}, "sep=';'"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("21", "21,0"), {}, "sep=';'"),
        (CLEAN.replace(",", "\t"), {}, r"sep='\\t'"),
        (CLEAN.replace(",", " "), {}, r"sep=r'\\s\+'"),
        (CLEAN, {"sep": ";"}, "sep=','"),
        (CLEAN.replace(",", ";").replace(".", ","), {"sep": ";"}, "'0,1'.*decimal=','"),
        (CLEAN.replace("9.5", '"9,5"'), {}, "'fat'.*decimal=','"),
        (CLEAN.replace("9.5", "NA "), {}, r"na_values=\['NA '\]"),
        (CLEAN.replace("0.5", "#DIV/0!"), {}, "Row 2 of the column '852'.*na_values"),
        ("Scans of 3 May,,,,\n" + CLEAN, {}, "skiprows="),
        ("Scans of 3 May\n" + CLEAN, {}, "skiprows="),
        ("sample,fat,850,850,854\n" + ROWS, {}, "'850.1'.*usecols="),
        ("sample,fat,850.5,850.5,854\n" + ROWS, {}, "'850.5.1'.*usecols="),
        ("sample,fat,850,850.0,854\n" + ROWS, {}, "850 occurs 2 times"),
        ('sample,fat,998,"1,000","1,002"\n' + ROWS, {}, "thousands"),
        ("sample,fat,998,1.000,1.002\n" + ROWS, {}, "thousands"),
        ("sample,fat,850,852,854\n" + ROWS.replace("\n", ",\n"), {}, "index_col=False"),
        ("a,0.2,0.21,0.5\nb,0.1,0.2,0.3\nc,0.4,0.5,0.6\n", {}, "header=None"),
        ("850,852,854\n0.1,0.2,0.3\n", {"header": None}, "header=0"),
        (CLEAN + "Mean,15,0.2,0.3,0.4\n", {}, "skipfooter=1"),
        ("1,3,5,7\n9,9,9,9\n1,3,5,7\n9,9,9,9\n", {}, "Row 2 repeats the header"),
        ("x,1,2,3\n" + "".join(f"{850 + i},0.1,0.2,0.3\n" for i in range(6)), {}, "layout='columns'"),
        ("nm,a,nm,b\n850,1,851,2\n852,1,853,2\n", {}, "more than once"),
        ("nir1,nir2,mir1,mir2\n1,2,3,4\n", {}, "two sets"),
        ("sample,fat\na,1\n", {}, "No run of headers"),
        (CLEAN.replace("fat", "spectra"), {}, "in use"),
        (CLEAN.replace("852", ""), {}, "after '850' has values but no header"),
        ("sample,850,852\n", {}, "no rows"),
    ],
)
def test_a_misread_table_names_the_cause_and_the_option(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("header", [None, "wavelength"])
@pytest.mark.parametrize("as_column", [False, True])
def test_row_labels_with_a_unit_are_the_argument(header, as_column):
    index = pd.Index(["850 nm", "852,5 nm", "854 nm"], name=header)
    frame = pd.DataFrame(np.arange(12.0).reshape(3, 4), index, ["S1", "S2", "S3", "S4"])
    found = from_table(frame.reset_index(names=header or "Unnamed: 0") if as_column else frame)
    assert found.wavelength.values.tolist() == [850, 852.5, 854] and found.wavelength.units == "nm"
    assert found.spectra.sel(sample="S2").values.tolist() == [1, 5, 9]
