"""The way every curve travels: labels off, a question to the models, labels on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from fxr._labels.layout import Axis, match_labels, stacked_curves
from fxr._labels.reference import Reference
from fxr._labels.report import Report
from fxr._labels.results import Coords, Labelled, labelled, plain_coords
from fxr._labels.roles import Curves, Names, dims_of
from fxr._labels.spans import Exclusions
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Cells, Learnt, Method, Problem, Question
from fxr._numeric.notes import Kind


@dataclass(frozen=True)
class Tail:
    """Dimensions that a question adds to its answer."""

    sizes: dict[Hashable, int] = field(default_factory=dict)
    coords: Coords = field(default_factory=dict)

    @classmethod
    def along(cls, name: str, values: Array, attrs: dict[str, Any]) -> "Tail":
        """A dimension for a list of values, or a scalar coordinate for one."""
        dims = (name,)[: values.ndim]
        return cls(dict(zip(dims, values.shape)), {name: xr.Variable(dims, values, attrs)})

    def __add__(self, other: "Tail") -> "Tail":
        return Tail(self.sizes | other.sizes, self.coords | other.coords)


@dataclass(frozen=True)
class Answer:
    """Arrays of (cell, query, response, ...) and the labels that they are owed."""

    arrays: Mapping[str, Any]
    axes: tuple[Axis, ...]
    order: Names
    coords: Coords

    def label(
        self, output: str, name: Hashable, attrs: dict[str, Any], tail: Tail | None = None
    ) -> xr.DataArray:
        return self.part(output, attrs, tail).named(name)

    def part(
        self, output: str, attrs: dict[str, Any], tail: Tail | None = None, data: Any = None
    ) -> Labelled:
        """One output, or ``data`` derived from it, whose last axes are the dimensions of ``tail``."""
        tail, sizes = tail or Tail(), {}
        for dim, size in [*(pair for axis in self.axes for pair in axis.sizes.items()), *tail.sizes.items()]:
            if dim in sizes:
                raise ValueError(f"The result needs its own dimension {dim!r}. Rename that of `at` or y.")
            sizes[dim] = size
        coords = {key: c for key, c in self.coords.items() if key not in tail.sizes} | tail.coords
        return labelled(self.arrays[output] if data is None else data, sizes, self.order, coords, attrs)


class Fitted:
    """Models of a reference, one for each cell, in memory or chunked."""

    def __init__(
        self,
        reference: Reference,
        method: Method,
        exclusions: Exclusions | None = None,
        learnt: Learnt | None = None,
    ) -> None:
        self.reference, self.method = reference, method
        self.exclusions = exclusions or Exclusions.of(reference, None)
        problem = Problem(reference.grid.domain, self.exclusions.rules(), method)
        self.cells = Cells(problem, reference.values, reference.targets, learnt)
        self._warned = False

    def learn(self, warn: bool = True) -> "Fitted":
        """Fit now. Without ``warn``, the first question gives the warnings, along with its own."""
        if self.reference.is_chunked:
            from fxr._chunked.models import learn

            self.cells, notes = learn(self.cells)
        else:
            notes = self.cells.learn()[1]
        if warn or not self.cells.learnt:
            self._report(self.reference.cells, Axis())(notes)
            self._warned = True
        return self

    def choose(self) -> "Fitted":
        """Make any choice now, and leave the warnings to the first question."""
        return self.learn(warn=False) if self.method.chooses else self

    def extended(self, reference: Reference, exclusions: Exclusions) -> "Fitted":
        """The same choices on a reference that begins with this one's curves. It is silent on their gaps."""
        longer = Fitted(reference, self.method, exclusions, self.cells.learnt)
        longer._warned = True
        return longer

    def learnt(self) -> Answer:
        """What the models learnt, to be labelled by cell and response."""
        reference = self.reference
        coords = self._response_coords() | plain_coords(reference.curves, reference.cells.dims)
        return Answer(self.cells.learnt or {}, (reference.cells, reference.responses), (), coords)

    def ask(self, at: Curves | None, question: Question) -> Answer:
        """Put a question about the curves ``at``, or about each training curve with itself left out."""
        reference, cells = self.reference, self.cells
        if at is None:
            variables, places, queries = reference.variables, reference.cells, reference.samples
            dims = dims_of(variables)
            curves, spans, lazy = reference.values, cells.problem.rules.asked, reference.is_chunked
        else:
            variables = reference.grid.select(at, "`at`")
            dims, taken = dims_of(variables), reference.grid.dims + reference.cells.dims
            queries = Axis.of(at, tuple(dim for dim in dims if dim not in taken))
            places, chosen = self._cells_of(at, dims)
            cells = cells if chosen is None else cells.subset(chosen)
            own_cells = places if set(places.dims) & set(dims) else Axis()
            curves = stacked_curves(variables, reference.grid, own_cells, queries)
            lazy = reference.is_chunked or not isinstance(curves, np.ndarray)
            spans = self.exclusions.asked(at, queries, lazy)

        report = self._report(places, queries)
        if lazy:
            from fxr._chunked.models import ask

            arrays = ask(cells, question, curves, spans, at is None, report)
        else:
            _refuse_if_too_large(question, places.size * queries.size * cells.responses)
            positions = np.arange(queries.size) if at is None else None
            arrays, trained, asked = cells.ask(question, curves, spans, positions)
            report(trained + asked)

        own = tuple(dim for dim in dims if dim not in reference.grid.dims)
        added = tuple(dim for dim in places.dims if dim not in own)  # cells that the queries do not name
        coords = self._response_coords()
        coords |= {name: c for name, c in plain_coords(reference.curves, added).items() if c.dims}
        coords |= plain_coords(reference.curves if at is None else at, own)
        return Answer(arrays, (places, queries, reference.responses), own + added, coords)

    def _response_coords(self) -> Coords:
        y, curves = self.reference.y, self.reference.curves
        coords = {} if y is None else plain_coords(y, self.reference.responses.dims)
        # A scalar that y shares with the training curves describes them, not the answer.
        return {name: c for name, c in coords.items() if c.dims or name not in curves.coords}

    def _cells_of(self, at: Curves, dims: Names) -> tuple[Axis, Any]:
        """The cells that ``at`` asks about, by label, and their positions: None if all, in order."""
        trained, sizes, chosen = self.reference.cells, {}, []
        indexes: dict[Hashable, Any] = {}
        for dim in trained.dims:
            places = None
            if dim in dims or (dim in at.coords and at[dim].ndim == 0 and dim in trained.indexes):
                wanted = Axis.of(at if dim in dims else at[dim].expand_dims(dim), (dim,))
                places = match_labels(wanted, trained, dim, ("`at`", "the curves"))
            chosen.append(np.arange(trained.sizes[dim]) if places is None else places)
            if dim in dims or places is None:
                sizes[dim] = len(chosen[-1])
                indexes |= {dim: trained.indexes[dim][chosen[-1]]} if dim in trained.indexes else {}
        flat = np.ravel_multi_index(np.ix_(*chosen), trained.shape).ravel() if chosen else np.zeros(1, int)
        axis = Axis(tuple(sizes), tuple(sizes.values()), indexes)
        return axis, None if np.array_equal(flat, np.arange(trained.size)) else flat

    def _report(self, cells: Axis, queries: Axis) -> Report:
        reference = self.reference
        models = reference.cells.size * reference.responses.size
        return Report(
            cells,
            reference.samples,
            queries,
            reference.responses,
            models,
            silent=(Kind.GAPS,) if self._warned else (),
        )


def _refuse_if_too_large(question: Question, answers: int) -> None:
    size = answers * sum(blank.nbytes for blank in question.blanks.values())
    if size > 2**30:
        from fxr._chunked.blocks import machine_memory

        if size > machine_memory() / 2:
            raise MemoryError(
                f"The result would take {size / 1e9:,.1f} GB, over half of this machine's memory. Call "
                ".chunk() on the curves first: the result is then lazy, and can be reduced or saved in parts."
            )
