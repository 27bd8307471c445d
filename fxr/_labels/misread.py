"""Signs that a table was read wrongly. Each error names the ``read_csv`` option that mends it."""

import re
from collections.abc import Hashable
from typing import NoReturn

import numpy as np
import pandas as pd

from fxr._numeric.arrays import Array

_DECIMAL_COMMA = r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_MISSING = r"(?i)|[-?.\u2013\u2014]+|n[./]?[ad]\.?|nan|null|none|missing|#.+"
_COLUMNS = "If each column is a spectrum, pass layout='columns'"


def is_unnamed(header: Hashable) -> bool:
    """Whether the file had no text in this header."""
    return isinstance(header, str) and re.fullmatch(r"\s*|Unnamed: \d+(\.\d+)?", header) is not None


def check_shape(frame: pd.DataFrame) -> None:
    """Refuse a table that was split at the wrong character, or begun at the wrong line."""
    if isinstance(frame.columns, pd.MultiIndex):
        raise ValueError("The table has several header rows. Keep the wavelengths' row, with header=.")
    headers = [str(header) for header in frame.columns]
    line = ",".join(headers)
    lone = len(headers) == 1
    titled = line.startswith(("sep=", "#")) and len(headers) <= 2
    for separator in ";\t|,":
        if not titled and line.count(separator) >= max(2, len(headers) - 1) and (lone or separator != ","):
            raise ValueError(
                f"The columns were not split: the header reads {line[:40]!r}. "
                f"Pass sep={separator!r} to read_csv."
            )
    if lone and len(re.findall(r"\s\d", line)) > 2 and not isinstance(frame.index, pd.MultiIndex):
        raise ValueError(f"The table is one column, {line[:40]!r}. Pass sep=r'\\s+' to read_csv.")
    overflows = isinstance(frame.index, pd.MultiIndex) and frame.index.names[0] is None
    filled = frame.columns[frame.notna().any().to_numpy()]
    blank = sum(is_unnamed(header) for header in filled)
    if titled or overflows or blank > max(1, len(filled) / 2):
        raise ValueError(
            f"The header, which starts with {line[:40]!r}, is shorter than the rows: it looks like a title. "
            "Pass read_csv the number of lines above the real header as skiprows=, and check sep=."
        )
    if lone and not frame.index.name:
        raise ValueError(
            f"The table is one column, {line[:40]!r}. Pass read_csv the file's separator as sep=, and the "
            "number of lines above the header as skiprows=."
        )
    shifted = frame.index.name is None and not isinstance(frame.index, pd.RangeIndex)
    if shifted and frame.size and _only_last_is_empty(frame):
        raise ValueError(
            f"The last column, {headers[-1]!r}, is empty and the first became the index, as happens when "
            "rows end with a separator. Pass index_col=False to read_csv, or drop that column."
        )


def _only_last_is_empty(frame: pd.DataFrame) -> bool:
    empty = frame.iloc[:, -2:].isna().all().tolist()
    return empty == [False, True] and not is_unnamed(frame.columns[-1])


def refuse_headers(frame: pd.DataFrame) -> NoReturn:
    """Say why no spectrum was found."""
    raise ValueError(
        f"No run of headers such as 850, X850 or '850 nm' among {frame.columns[:6].tolist()}. If these come "
        f"from a title, pass skiprows= to read_csv. {_COLUMNS}. Join a table of reference values to the "
        "spectra first: spectra.join(references)."
    )


def _text(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """A column's cells as text, and those of them that are not numbers."""
    cells = column.dropna().astype(str)
    return cells, cells[pd.to_numeric(cells.str.strip(), errors="coerce").isna().to_numpy()]


def _remedy(odd: pd.Series) -> str | None:
    """The option that reads these cells as numbers, if one plainly does."""
    cells = odd.str.strip()
    missing = cells.str.fullmatch(_MISSING)
    if missing.all():
        return f"na_values={odd.unique().tolist()[:5]}"
    thousands, decimal = (cells[~missing].str.fullmatch(form).all() for form in (_THOUSANDS, _DECIMAL_COMMA))
    options = ["decimal=','"] * int(decimal) + ["thousands=','"] * int(thousands)
    return " or ".join(options) or None


def numbers(block: pd.DataFrame) -> Array:
    """A copy of these columns in floating point, or an error that names the first cell of text."""
    for position in np.flatnonzero([dtype.kind not in "iuf" for dtype in block.dtypes]):
        column = block.iloc[:, position].reset_index(drop=True)
        odd = _text(column)[1]
        if len(odd):
            row = odd.index[0]
            remedy = _remedy(odd) or (
                "skiprows= or skipfooter= if that row is not data, usecols= if that column is not a "
                "spectrum, or na_values= if the value is missing"
            )
            raise ValueError(
                f"Row {row + 1} of the column {block.columns[position]!r} holds the text {odd.iloc[0]!r}, "
                f"not a number. Give read_csv {remedy}."
            )
    single = (block.dtypes == np.float32).all()
    return block.to_numpy(np.float32 if single else np.float64, na_value=np.nan, copy=True)


def check_variable(column: pd.Series) -> None:
    """Refuse a column of numbers that stayed text for its decimal commas or its mark for missing."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return
    cells, odd = _text(column)
    remedy = _remedy(odd) if len(odd) else None
    if remedy and not cells.str.strip().str.fullmatch(_MISSING).all():
        raise ValueError(
            f"The column {column.name!r} holds numbers but was read as text, because of {odd.iloc[0]!r}. "
            f"Give read_csv {remedy}; or, if these are labels, dtype={{{column.name!r}: 'category'}}."
        )


def check_layout(spectra: pd.DataFrame, points: Array, others: pd.DataFrame) -> None:
    """Refuse to take headers that only count for wavelengths, when a column may hold the real ones."""
    columns = [others.index.to_series(), *(column for _, column in others.items())]
    counting = points.min() in (0, 1) and (np.diff(np.sort(points)) == 1).all()
    if counting and pd.api.types.is_integer_dtype(spectra.columns) and points[0] == 0:
        found = "pandas numbered the columns itself, so read_csv may need header=0"
    elif counting and (ordered := [column for column in columns if _could_be_argument(column)]):
        found = f"{ordered[0].name or 'the index'!r} runs from {ordered[0].iloc[0]} to {ordered[0].iloc[-1]}"
    else:
        return
    raise ValueError(
        f"The headers only count, from {spectra.columns[0]!r} to {spectra.columns[-1]!r}, and {found}. "
        f"{_COLUMNS}; if each row is one, layout='rows'."
    )


def _could_be_argument(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or len(column) < 5 or not column.is_unique:
        return False
    ordered = column.is_monotonic_increasing or column.is_monotonic_decreasing
    return ordered and not (column.dtype.kind in "iu" and column.min() <= 1)


def check_header_is_not_data(points: Array, values: Array) -> None:
    """Refuse uneven headers that each lie among the values beneath them."""
    steps = np.diff(points)
    if np.allclose(steps, steps[0], rtol=0.05, atol=0):
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.mean((points >= 2 * low - high) & (points <= 2 * high - low)) > 0.9:
        raise ValueError(
            f"The headers {points[:3].tolist()} look like a spectrum, not wavelengths: the file seems to "
            "have no header. Give read_csv header=None and the wavelengths as names=."
        )


def check_argument_once(title: str, headers: pd.Index) -> None:
    """Refuse pairs of columns, in which each spectrum brings its own wavelengths."""
    if f"{title}.1" in headers:
        raise ValueError(
            f"The column {title!r} occurs more than once. If its copies agree, keep one, with read_csv's "
            "usecols=. Otherwise read each pair of columns alone and move them to one grid with interp."
        )


def check_headers(every: pd.Index, spectral: pd.Index, points: Array) -> None:
    """Refuse ``850.1`` made from a second ``850``, and ``1,100`` that may be 1.1 or 1100."""
    written = {header for header in every if isinstance(header, str)}
    value = dict(zip(spectral, points))
    for header in spectral:
        copies = 0
        while f"{header}.{copies + 1}" in written:
            copies += 1
        if copies and not _steps_by_tenths(value[header], value.get(f"{header}.{copies}"), points):
            raise ValueError(
                f"The header {header!r} occurs more than once in the file, and pandas renamed the second "
                f"{header + '.1'!r}. Leave it out with read_csv's usecols=, or give exact wavelengths as "
                "names= with header=0. If it is a real wavelength, rename the columns to floats."
            )
    grouped = [h for h in spectral if re.search(r"(?<![\d.,])[1-9]\d?,\d{3}(?!\d)", str(h))]
    if not grouped and points.max() >= 100:
        grouped = [h for h in spectral if re.search(r"(?<![\d.,])[1-9]\.\d{3}(?!\d)", str(h))]
        grouped = grouped if (np.diff(points) > 0).any() and (np.diff(points) < 0).any() else []
    if grouped:
        raise ValueError(
            f"The header {grouped[0]!r} may hold a decimal mark or a thousands separator. Rename the "
            "columns to floats, or give read_csv the wavelengths as names= with header=0."
        )


def _steps_by_tenths(first: float, last: float | None, points: Array) -> bool:
    """Whether the grid around the run 850, 850.1, ... is about as fine as the run itself."""
    if last is None:
        return False
    outside = np.concatenate([first - points[points < first], points[points > last] - last])
    return outside.size == 0 or outside.min() < 0.25


def check_all_named(headers: pd.Index) -> None:
    """Refuse values under an empty header, which may be a wavelength's. Row counters come first."""
    unnamed = [is_unnamed(header) for header in headers]
    for position in range(unnamed.index(False), len(headers)):
        if unnamed[position]:
            raise ValueError(
                f"The column after {headers[position - 1]!r} has values but no header. Rename it, or leave "
                "it out with read_csv's usecols=."
            )


def check_distinct(points: Array) -> None:
    """Refuse a wavelength that occurs twice."""
    distinct, counts = np.unique(points, return_counts=True)
    if counts.max() > 1:
        raise ValueError(
            f"The wavelength {distinct[counts.argmax()]:g} occurs {counts.max()} times. Keep one, with "
            "read_csv's usecols= or skiprows=, or average them with groupby."
        )


def check_rows(values: Array, points: Array, others: pd.DataFrame) -> None:
    """Refuse rows that are not samples: the header again, or a spreadsheet's summary."""
    again = np.flatnonzero((values[:, :3] == points[:3]).all(axis=1))
    again = again[(values[again] == points).all(axis=1)]
    if again.size and len(points) > 3:
        raise ValueError(
            f"Row {again[0] + 1} repeats the header, as when files are joined. Leave it out with "
            "read_csv's skiprows=, or read each file alone and use pandas.concat."
        )
    for cell in [others.index[-1], *others.iloc[-1, :1]]:
        if isinstance(cell, str) and cell.strip(" :").lower() in ("total", "sum", "mean", "average"):
            raise ValueError(f"The last row, {cell!r}, is a summary. Pass skipfooter=1 to read_csv.")
