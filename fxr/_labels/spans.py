"""Exclusion rules, from coordinates to the intervals that the search compares."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import xarray as xr

from fxr._labels.layout import Axis
from fxr._labels.reference import Reference, find, on_axis
from fxr._labels.roles import Curves
from fxr._labels.time import calendar_of, is_time, microseconds
from fxr._numeric.arrays import Array
from fxr._numeric.rules import Rules

NOTHING = (np.inf, -np.inf)  # an interval that meets no other


@runtime_checkable
class Rule(Protocol):
    _intervals: ClassVar[int]

    @property
    def coordinate(self) -> Any: ...

    def _held(self, values: Array) -> Array:
        """The training curves' intervals, as (curve, interval, 2)."""

    def _asked(self, trained: Array, values: Array | None, queries: int) -> Array:
        """The intervals that queries exclude. ``values`` is None if they lack the coordinate."""


@dataclass(frozen=True)
class Exclusions:
    """The user's rules, by name, with each training curve's value under them, and the spans of windows."""

    stated: tuple[tuple[Rule, Array], ...]
    windows: Array

    @classmethod
    def of(
        cls, reference: Reference, exclude: Rule | Sequence[Rule] | None, windows: bool = False
    ) -> "Exclusions":
        rules: Any = [] if exclude is None else exclude if isinstance(exclude, list | tuple) else [exclude]
        for rule in rules:
            if not isinstance(rule, Rule):
                raise TypeError(
                    f"exclude={rule!r} is not a rule. Use one from fxr.exclude, such as same({rule!r})."
                )
        spans = _window_spans(reference) if windows else np.empty((reference.samples.size, 0, 2))
        named = [(replace(rule, coordinate=_name(rule.coordinate)), rule.coordinate) for rule in rules]
        return cls(tuple((rule, reference.per_sample(coordinate)) for rule, coordinate in named), spans)

    def rules(self) -> Rules:
        held = [_spans(rule._held, len(values), rule._intervals, values) for rule, values in self.stated]
        asked = [_excluded(rule, values, values, len(values)) for rule, values in self.stated]
        return Rules(*(_joined([*spans, self.windows]) for spans in (held, asked)))

    def asked(self, at: Curves, queries: Axis, lazy: bool) -> Array:
        """What new curves exclude. Overlap with a training window is no leak for them."""
        spans = []
        for rule, trained in self.stated:
            found = find(at, rule.coordinate)
            values = None if found is None else on_axis(found if lazy else found.compute(), queries)
            spans.append(_excluded(rule, trained, values, queries.size))
        return _joined([*spans, np.broadcast_to(NOTHING, (queries.size, *self.windows.shape[1:]))])


def _excluded(rule: Rule, trained: Array, values: Array | None, queries: int) -> Array:
    return _spans(partial(rule._asked, queries=queries), queries, rule._intervals, trained, values)


def _spans(function: Callable[..., Array], curves: int, intervals: int, *labels: Any) -> Array:
    """``function(*labels)``, which waits for compute if the labels are chunked."""
    if all(isinstance(values, np.ndarray | None) for values in labels):
        return function(*labels)
    from fxr._chunked.blocks import lazily

    return lazily(function, labels, (curves, intervals, 2))


def _joined(spans: list[Array]) -> Array:
    return np.concatenate([part for part in spans if part.shape[1]] or spans, axis=1)


def _name(coordinate: Hashable | xr.DataArray) -> Hashable:
    return coordinate.name if isinstance(coordinate, xr.DataArray) else coordinate


def positions(values: Array, name: object, like: Array) -> Array:
    """Times or numbers on one line, which must be the line that ``like`` is on."""
    if not is_time(values) and values.dtype.kind not in "iuf":
        raise TypeError(
            f"The coordinate {name!r} holds text such as {values[:1].tolist()}, but this rule needs dates or "
            "numbers. Convert it, with pandas.to_datetime for one."
        )
    if (is_time(values), calendar_of(values)) != (is_time(like), calendar_of(like)):
        kinds = [calendar_of(v) or str(v.dtype) for v in (values, like)]
        raise ValueError(
            f"The coordinate {name!r} is {kinds[0]} in `at` but {kinds[1]} in the curves. Give both the "
            "same type, with .convert_calendar if they are dates."
        )
    numbers = microseconds(values) if is_time(values) else values.astype(float)
    if np.isnan(numbers).any():
        raise ValueError(
            f"The coordinate {name!r} is missing at position {np.isnan(numbers).argmax()}, so the rule "
            "cannot place that curve. Fill it in, or drop the curve."
        )
    return numbers


def _window_spans(reference: Reference) -> Array:
    coords = reference.curves.coords
    if "window_start" not in coords or not set(coords["window_start"].dims) & set(reference.samples.dims):
        return np.empty((reference.samples.size, 0, 2))
    ends = "window_end" if "window_end" in coords else coords["window_start"].dims[0]
    if ends not in coords:  # stacking moved the time of each window to a coordinate of its own name
        raise ValueError(
            "The curves have 'window_start' but no end. Add 'window_end', or drop 'window_start'."
        )
    labels = reference.per_sample("window_start"), reference.per_sample(ends)
    return _spans(partial(_from_start_to_end, ends), reference.samples.size, 1, *labels)


def _from_start_to_end(name: Hashable, start: Array, end: Array) -> Array:
    return np.stack([positions(start, "window_start", start), positions(end, name, start)], axis=1)[:, None]
