"""Tables of spectra as Datasets."""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from fxr._labels import misread
from fxr._numeric.arrays import Array

_HEADER = re.compile(r"(\D*?)((?:(?<!\w)-)?\d+(?:[.,_]\d+)?(?:e[+-]?\d+)?)(\D*)")
_UNITS = {
    "cm-1": r"cm\s*[\^._]?\s*[({]?[-\u2212\u207b.]\s*[1\u00b9][)}]?|1\s*/\s*cm",
    "nm": r"(?<![a-z])nm(?![a-z])",
    "um": r"(?<![a-z])([u\u00b5\u03bc]m|microns?)(?![a-z])",
}
_ARGUMENT = re.compile(
    r"(wave[\s_.]?(length|number)s?|raman[\s_.]?shift|lambda|wvl|wl|wn)?[\W_]*(in)?[\W_]*", re.IGNORECASE
)


def from_table(
    frame: pd.DataFrame,
    *,
    layout: Literal["auto", "rows", "columns"] = "auto",
    name: str = "spectra",
    dim: str | None = None,
    sample_dim: str = "sample",
) -> xr.Dataset:
    """Turn a pandas table of spectra into a Dataset.

    Headers such as ``850``, ``X850``, ``850 nm`` and ``850,5`` become the coordinate, and the other
    columns become variables. Reading the file is pandas' job: a table that was read wrongly raises an
    error that names the ``read_csv`` option to change.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. Its index, or else an unnamed first column or one named like `sample_dim`, labels the
        samples. Labels that repeat, as replicate scans' do, go to a coordinate beside the dimension:
        the index's name, or ``sample_id``. Empty rows are dropped.
    layout : {"auto", "rows", "columns"}
        Whether each row or each column is a spectrum. "auto" takes columns when the index or a column
        has a name such as ``Wavelength (nm)``. With "columns" and no such name, the index or else the
        first column holds the argument.
    name : str
        Name of the variable that holds the spectra.
    dim : str, optional
        Name of the argument: "wavenumber" if the table says so or its unit is cm-1, else "wavelength".
    sample_dim : str
        Name of the dimension that counts spectra.

    Returns
    -------
    xarray.Dataset
        The spectra over (`sample_dim`, `dim`). An ascending or descending argument keeps its order; any
        other is sorted. Characters that netCDF forbids in a column's name become ``_``.

    Examples
    --------
    >>> table = pd.DataFrame({"fat": [9.5, 21.0], "850 nm": [2.6, 2.8], "852 nm": [2.7, 2.9]})
    >>> meat = from_table(table)
    >>> meat.spectra.dims, meat.wavelength.values.tolist(), meat.wavelength.units
    (('sample', 'wavelength'), [850.0, 852.0], 'nm')
    >>> meat.fat.values.tolist()
    [9.5, 21.0]
    """
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"from_table takes a DataFrame, not {frame!r:.60}. Pass pandas.read_csv(path).")
    if layout not in ("auto", "rows", "columns"):
        raise ValueError(f"layout={layout!r} is not one of 'auto', 'rows' and 'columns'.")
    misread.check_shape(frame)
    frame = _units_in_header(_tidied(frame))
    named = [c for c in [frame.index.name, *frame.columns] if _names_argument(c)]
    if layout == "columns" or (layout == "auto" and named):
        values, points, title, labels = _one_a_column(frame, named)
        others = pd.DataFrame(index=labels)
    else:
        values, points, title, others = _one_a_row(frame, stated=layout == "rows")
        others = _with_labels(others, sample_dim)

    steps = np.diff(points)
    if not ((steps > 0).all() or (steps < 0).all()):
        order = np.argsort(points)
        values, points = values[:, order], points[order]
    unit = _split_unit(title)[1]
    dim = dim or ("wavenumber" if unit == "cm-1" or "number" in title.lower() else "wavelength")
    result = xr.Dataset(
        {name: ((sample_dim, dim), values)}, {dim: (dim, points, {"units": unit} if unit else {})}
    )
    result = result.assign_coords(_sample_coordinates(others.index, sample_dim))
    for header, column in others.items():
        variable = re.sub(r"^\W|[/\x00-\x1f]", "_", str(header))
        if variable in result.variables or variable in result.dims:
            raise ValueError(
                f"The column {header!r} would take a name that is in use. Rename it, or pass another "
                "name=, dim= or sample_dim=."
            )
        misread.check_variable(column)
        result[variable] = (sample_dim, _plain(column), {"long_name": str(header)})
    return result


def _tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the padding, empty rows and empty unnamed columns that spreadsheets leave."""
    frame = frame.rename(columns=lambda header: header.strip() if isinstance(header, str) else header)
    present = frame.notna().to_numpy()
    rows = present.any(axis=1)
    columns = present.any(axis=0) | [not misread.is_unnamed(header) for header in frame.columns]
    if not rows.any():
        raise ValueError("The table has no rows with values. Check read_csv's skiprows= and nrows=.")
    kept = frame.loc[rows, columns]
    return kept if _is_labelled(frame) else kept.reset_index(drop=True)


def _units_in_header(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn row labels such as ``850 nm`` into numbers under a header that names their unit."""
    labelled = _is_labelled(frame)
    labels = frame.index.to_series() if labelled else frame.iloc[:, 0]
    could_name = labels.name is None or misread.is_unnamed(labels.name) or _names_argument(labels.name)
    if labels.dtype.kind != "O" or not could_name:
        return frame
    texts, units = zip(*(_split_unit(str(label)) for label in labels))
    points = pd.to_numeric(pd.Series(texts).str.strip().str.replace(",", "."), errors="coerce")
    if len(set(units)) > 1 or units[0] is None or points.isna().any():
        return frame
    header = f"{'wavenumber' if units[0] == 'cm-1' else 'wavelength'} ({units[0]})"
    return frame.iloc[:, int(not labelled) :].set_axis(pd.Index(points, name=header))


def _is_labelled(frame: pd.DataFrame) -> bool:
    return frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))


def _split_unit(text: str) -> tuple[str, str | None]:
    for unit, pattern in _UNITS.items():
        rest, found = re.subn(pattern, "", text, flags=re.IGNORECASE)
        if found:
            return rest, unit
    return text, None


def _names_argument(header: Hashable) -> bool:
    if not isinstance(header, str):
        return False
    rest, unit = _split_unit(header)
    match = _ARGUMENT.fullmatch(rest)
    return bool(match and (unit or match[1]))


def _one_a_column(frame: pd.DataFrame, named: list[Hashable]) -> tuple[Array, Array, str, pd.Index]:
    """The spectra, their argument, its title and the samples' labels."""
    if len(named) > 1:
        raise ValueError(f"The columns {named} could each be the argument. Keep one, with usecols=.")
    if named and named[0] in frame.columns:
        frame = frame.iloc[:, int(misread.is_unnamed(frame.columns[0])) :]  # a saved row counter
        frame = frame.set_index(named[0])
    elif not named and not _is_labelled(frame):
        frame = frame.set_index(frame.columns[0])
    title = str(frame.index.name)
    misread.check_argument_once(title, frame.columns)
    points = misread.numbers(frame.index.to_frame(index=False))[:, 0]
    if np.isnan(points).any():
        raise ValueError(
            f"Row {np.isnan(points).argmax() + 1} has values but nothing under {title!r}. Leave out rows "
            "that are not part of the spectra, with read_csv's skiprows= or skipfooter=."
        )
    misread.check_distinct(points)
    labels = frame.columns
    if all(re.fullmatch(r"0|[1-9]\d{0,17}", str(label)) for label in labels):
        labels = labels.astype(np.int64)  # as read_csv types the same labels when they stand in a column
    return np.ascontiguousarray(misread.numbers(frame).T), points, title, labels.rename(None)


def _one_a_row(frame: pd.DataFrame, stated: bool) -> tuple[Array, Array, str, pd.DataFrame]:
    """The spectra, their argument, a header as its title, and the remaining columns."""
    families: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for position, header in enumerate(frame.columns):
        match = _HEADER.fullmatch(_split_unit(str(header))[0].lower())
        if match and not misread.is_unnamed(header):
            words = tuple(re.sub(r"[\W_]", "", text) for text in (match[1], match[3]))
            families[words][position] = match[2]
    ranked = sorted(families.values(), key=len, reverse=True)
    if not ranked or len(ranked[0]) < 2:
        misread.refuse_headers(frame)
    if len(ranked) > 1 and len(ranked[1]) >= min(len(ranked[0]), 10):
        first, second = (frame.columns[min(family)] for family in ranked[:2])
        raise ValueError(
            f"The headers hold two sets of spectra, starting at {first!r} and at {second!r}. Pass each set's "
            "columns to from_table on their own, with name= and dim=, and merge the results."
        )
    inside = np.isin(np.arange(frame.shape[1]), list(ranked[0]))
    spectra, others = frame.loc[:, inside], frame.loc[:, ~inside]
    points = np.array([float(re.sub("[,_]", ".", text)) for text in ranked[0].values()])
    values = misread.numbers(spectra)
    if not stated:
        misread.check_layout(spectra, points, others)
    misread.check_header_is_not_data(points, values)
    misread.check_headers(frame.columns, spectra.columns, points)
    misread.check_distinct(points)
    misread.check_all_named(frame.columns)
    misread.check_rows(values, points, others)
    return np.ascontiguousarray(values), points, str(spectra.columns[0]), others


def _with_labels(others: pd.DataFrame, sample_dim: str) -> pd.DataFrame:
    """The same columns, with the one that labels the samples as the index."""
    if sample_dim in others.columns:
        return others.set_index(sample_dim)
    if others.shape[1] and misread.is_unnamed(others.columns[0]) and not _is_labelled(others):
        return others.set_index(others.columns[0]).rename_axis(None)
    return others


def _sample_coordinates(index: pd.Index, sample_dim: str) -> dict[str, tuple[str, Array]]:
    if isinstance(index, pd.MultiIndex):
        levels = index.to_frame(index=False).rename(columns={sample_dim: f"{sample_dim}_id"})
        return {str(level): (sample_dim, _plain(column)) for level, column in levels.items()}
    labels = _plain(index.to_series())
    if pd.Index(labels).is_unique:
        return {sample_dim: (sample_dim, labels)}
    anonymous = index.name in (None, sample_dim) or misread.is_unnamed(index.name)
    return {f"{sample_dim}_id" if anonymous else str(index.name): (sample_dim, labels)}


def _plain(column: pd.Series) -> Array:
    """A copy in a NumPy dtype that netCDF can hold."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column))
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) and column.hasnans:
        return column.to_numpy(np.float64, na_value=np.nan, copy=True)
    if column.dtype.kind in "biufmM":
        return column.to_numpy(copy=True)
    return np.array([np.nan if pd.isna(cell) else str(cell).strip() for cell in column], object)
