"""Independent models side by side: the one loop that memory, dask and saved models all run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from fxr._numeric.arrays import Array, slices
from fxr._numeric.domain import Domain
from fxr._numeric.notes import Kind, Note, TooFewCurves
from fxr._numeric.rules import Rules
from fxr._numeric.source import BATCH_VALUES, Held, Source, survey
from fxr._numeric.threads import in_threads, once, serial_blas, thread_count, with_progress
from fxr._numeric.training import Queries, Training

Learnt = dict[str, Array]  # float arrays of (response, ...), or of (cell, response, ...); NaN if not fitted
Notes = list[tuple[int, Note]]  # each with its cell

MOST_KEPT = 32  # with more cells than this, each is rebuilt when asked rather than kept in memory
LIGHT = 2**23  # a cell with less arithmetic is mostly Python, and threads would only fight over the GIL


class Method(Protocol):
    """How to fit one model. Its predictor has ``learnt``, and a method for each ``Question``."""

    @property
    def chooses(self) -> bool:
        """Whether there is anything to learn that a saved model should keep."""

    def together(self, curves: int) -> int:
        """How many responses one predictor may serve."""

    def build(self, training: Training, learnt: Learnt | None) -> Any:
        """A predictor, which does its learning now unless given what it learnt before."""


@dataclass(frozen=True)
class Question:
    """Calls ``predictor.<name>(queries, out, *arguments)``, which fills arrays of (query, response, ...)."""

    name: str
    blanks: Mapping[str, Array]  # one answer of each output: its shape, its dtype, and the value for none
    arguments: tuple[Any, ...] = ()
    scans: bool = True  # whether answering reads the training curves
    by_block: bool = False  # its last axis is the training curves, and its argument may name a block of them


@dataclass(frozen=True)
class Problem:
    """What every cell shares."""

    domain: Domain
    rules: Rules
    method: Method


class Cell:
    """One model, with a predictor for each set of responses that have the same gaps."""

    def __init__(self, problem: Problem, source: Source, y: Array | None, learnt: Learnt | None) -> None:
        self.survey = survey(source, problem.domain)
        self.notes = self.survey.notes(Kind.GAPS)
        self.predictors: list[tuple[Array, Any]] = []
        y = np.zeros((source.shape[0], 1)) if y is None else np.asarray(y, float)
        self.responses, domain = y.shape[1], self.survey.domain
        known = np.isfinite(y) & self.survey.usable[:, None]
        for responses in _alike(known, problem.method.together(len(y))):
            mask = known[:, responses[0]]
            own = y if len(responses) == y.shape[1] else y[:, responses]
            own = np.ascontiguousarray(own if mask.all() else np.where(mask[:, None], own, 0))
            training = Training(source, domain, np.flatnonzero(mask), own, self.survey.key, problem.rules)
            try:
                if not mask.any():
                    self.notes.append(Note(Kind.NO_CURVES, len(responses)))
                elif not domain.weights.any():
                    raise TooFewCurves(
                        "No two adjacent points are present to integrate over. Use .fda.interp."
                    )
                else:
                    given = {name: values[responses] for name, values in (learnt or {}).items()}
                    failed = all(np.isnan(values).all() for values in given.values())
                    self.predictors.append(
                        (responses, problem.method.build(training, None if failed else given))
                    )
            except TooFewCurves as error:
                self.notes.append(Note(Kind.FEW_CURVES, len(responses), responses[0], str(error)))

    def learnt(self) -> Learnt:
        return stack(
            [(responses, predictor.learnt) for responses, predictor in self.predictors], self.responses
        )

    def answer(self, question: Question, queries: Queries, out: dict[str, Array]) -> list[Note]:
        usable, notes = self._usable(queries) if self.predictors else (np.zeros(len(queries), bool), [])
        rows = np.flatnonzero(usable)
        whole = len(rows) == len(queries) and [len(own) for own, _ in self.predictors] == [self.responses]
        asked = replace(queries if len(rows) == len(queries) else queries[rows], flagged=[])
        if not whole:
            _blank(question, out)
        for responses, predictor in self.predictors if len(rows) else ():
            part = out if whole else allocate(question, len(rows), len(responses))
            try:
                getattr(predictor, question.name)(asked, part, *question.arguments)
            except TooFewCurves as error:
                notes.append(Note(Kind.FEW_CURVES, len(responses), responses[0], str(error)))
                _blank(question, part)
            for name in () if whole else out:
                out[name][rows[:, None], responses] = part[name]
        return notes + asked.notes(rows)

    def _usable(self, queries: Queries) -> tuple[Array, list[Note]]:
        if queries.position is not None:
            return self.survey.usable[queries.position], []
        domain, curves = self.survey.domain, queries.curves
        batches = slices(len(curves), BATCH_VALUES // curves.shape[1])
        usable = np.concatenate(
            in_threads(lambda rows: np.isfinite(domain.select(curves[rows])).all(1), batches)
        )
        if usable.all():
            return usable, []
        gaps = np.flatnonzero(~usable)[np.isfinite(curves[~usable]).any(1)]
        return usable, [Note(Kind.QUERY_GAPS, len(gaps), int(gaps[0]))] if len(gaps) else []


@dataclass
class Cells:
    """A block of cells. ``curves`` is (cell, curve, point), or a list of sources."""

    problem: Problem
    curves: Any
    y: Array | None  # (cell, curve, response)
    learnt: Learnt | None = None
    _kept: dict[int, Cell] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        # A search index is quicker to rebuild than to send; a streamed cell holds none.
        return {**self.__dict__, "_kept": {} if isinstance(self.curves, np.ndarray) else self._kept}

    @property
    def responses(self) -> int:
        return 1 if self.y is None else self.y.shape[2]

    def learn(self) -> tuple[Learnt, Notes]:
        def one(c: int) -> tuple[Learnt, list[Note]]:
            cell = self._cell(c)
            return cell.learnt(), cell.notes

        results = self._each(one)
        parts = [
            (np.array([c]), {k: v[None] for k, v in learnt.items()}) for c, (learnt, _) in enumerate(results)
        ]
        self.learnt = stack(parts, len(results))
        return self.learnt, [(c, note) for c, (_, notes) in enumerate(results) for note in notes]

    def ask(
        self, question: Question, curves: Array, spans: Array, position: Array | None
    ) -> tuple[dict[str, Array], Notes, Notes]:
        """Answers as (cell, query, response, ...), and notes on the training curves and on the queries.

        ``curves`` is (cell, query, point), with one cell if all get the same queries.
        """
        out = allocate(question, len(self.curves), curves.shape[1], self.responses)

        def one(c: int) -> tuple[list[Note], list[Note]]:
            cell, queries = self._cell(c), Queries(curves[c % len(curves)], spans, position)
            views = {name: values[c] for name, values in out.items()}
            return cell.notes, cell.answer(question, queries, views) if len(queries) else []

        n, (_, asked, points) = len(self.problem.rules.held), curves.shape
        light = not self.problem.method.chooses and n * (asked + points) * (points + 16) < LIGHT
        results = list(enumerate(self._each(one, light)))
        trained, asked = ([(c, note) for c, pair in results for note in pair[side]] for side in (0, 1))
        return out, trained, asked

    def subset(self, cells: Any) -> "Cells":
        """The cells that a slice or an array of positions selects."""
        places = np.arange(len(self.curves))[cells]
        curves = [self.curves[c] for c in places] if isinstance(self.curves, list) else self.curves[cells]
        learnt = self.learnt and {name: values[cells] for name, values in self.learnt.items()}
        part = Cells(self.problem, curves, None if self.y is None else self.y[cells], learnt)
        part._kept = {i: self._kept[c] for i, c in enumerate(places) if c in self._kept}
        return part

    def _cell(self, c: int) -> Cell:
        def build() -> Cell:
            source = Held(self.curves[c]) if isinstance(self.curves, np.ndarray) else self.curves[c]
            learnt = self.learnt and {name: values[c] for name, values in self.learnt.items()}
            return Cell(self.problem, source, None if self.y is None else self.y[c], learnt)

        return once(self._kept, c, build) if len(self.curves) <= MOST_KEPT else build()

    def _each(self, function: Callable[[int], Any], light: bool = False) -> list[Any]:
        """Many cells share out the threads; a few, or streamed or light ones, take turns with all of them."""
        cells = range(len(self.curves))
        with serial_blas():
            if light or len(cells) < 4 * thread_count() or isinstance(self.curves, list):
                return [function(c) for c in with_progress(cells, len(cells))]
            return in_threads(function, cells)


def allocate(question: Question, *shape: int) -> dict[str, Array]:
    return {name: np.empty((*shape, *blank.shape), blank.dtype) for name, blank in question.blanks.items()}


def _blank(question: Question, out: dict[str, Array]) -> None:
    for name, blank in question.blanks.items():
        out[name][...] = blank


def stack(parts: list[tuple[Array, Learnt]], size: int) -> Learnt:
    """Join what was learnt at different places of the first axis, with NaN wherever nothing was."""
    joined = {}
    for name in dict.fromkeys(name for _, learnt in parts for name in learnt):
        found = [(places, learnt[name]) for places, learnt in parts if name in learnt]
        joined[name] = np.full((size, *map(max, zip(*(values.shape[1:] for _, values in found)))), np.nan)
        for places, values in found:
            corner: Any = (places, *map(slice, values.shape[1:]))
            joined[name][corner] = values
    return joined


def _alike(known: Array, most: int) -> list[Array]:
    """Groups of at most ``most`` responses that are known for the same curves."""
    groups: dict[bytes, list[int]] = {}
    for response, column in enumerate(known.T):
        groups.setdefault(column.tobytes(), []).append(response)
    return [np.array(group[part]) for group in groups.values() for part in slices(len(group), most)]
