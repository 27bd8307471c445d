"""Models whose curves or queries are chunked. Every task runs the in-memory ``Cells``."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from operator import getitem
from typing import Any

import dask
import dask.array
import numpy as np

from fxr._chunked.blocks import (
    BLOCK_BYTES,
    can_hold,
    chunks_of,
    cuts,
    parallel_tasks,
    pieces,
    regrouped,
    shared,
    workers,
)
from fxr._chunked.streamed import Streamed, compute
from fxr._numeric.arrays import Array, slices
from fxr._numeric.cells import Cells, Notes, Question, stack
from fxr._numeric.notes import Kind
from fxr._numeric.rules import Rules
from fxr._numeric.threads import with_progress

QUERIES_A_TASK = 2**14  # small chunks are joined up to this, which keeps a tile's queries close together
CELLS_A_TASK = 256


def learn(cells: Cells) -> tuple[Cells, Notes]:
    """Fit now. The cells come back with what they learnt, and ready to ask where that costs no memory."""
    if _is_streamed(cells):
        y, held, asked = compute([cells.y, cells.problem.rules.held, cells.problem.rules.asked])
        streamed = _with(_as_sources(cells), Rules(held, asked), y=y)
        return streamed, streamed.learn()[1]
    chunks = _cell_chunks(cells, 0)
    blocks = _blocks(cells, chunks)
    if len(blocks) == 1:
        (held,) = compute(blocks)
        learnt, notes = held.learn()
        return held if workers() is None and len(held.curves) == 1 else replace(cells, learnt=learnt), notes
    waves = slices(len(blocks), 8 * parallel_tasks())
    tasks = [dask.delayed(Cells.learn)(block) for block in blocks]
    results = [result for wave in with_progress(waves, len(waves)) for result in compute(tasks[wave])]
    places = [np.arange(cut.start, cut.stop) for cut in cuts(chunks)]
    learnt = stack([(place, part) for place, (part, _) in zip(places, results)], len(cells.curves))
    notes = [(place[c], note) for place, (_, found) in zip(places, results) for c, note in found]
    return replace(cells, learnt=learnt), notes


def ask(
    cells: Cells,
    question: Question,
    curves: Any,
    spans: Array,
    left_out: bool,
    report: Callable[[Notes], None],
) -> dict[str, Any]:
    """``Cells.ask`` as dask arrays, with nothing computed."""
    width = max(curves.shape[2], cells.responses * sum(blank.size for blank in question.blanks.values()))
    streamed = _is_streamed(cells)
    across = (1,) * len(cells.curves) if streamed else _cell_chunks(cells, curves.shape[1] * width)
    most = BLOCK_BYTES // (8 * width * max(across))
    down = regrouped(chunks_of(curves, 1), most if streamed else min(most, QUERIES_A_TASK), 2 * most)
    models, job, answer = _blocks(cells, across), shared((question, report)), dask.delayed(_answer)
    # Beside streamed curves, a block of queries reads itself when its turn comes, and only so many have a
    # turn at once. Otherwise dask would load them all while the first pass runs.
    queries = (_unread if streamed else pieces)(curves, across if len(curves) > 1 else (1,), down)
    turns = deque([None] * (parallel_tasks() if streamed and not question.scans else 1))
    starts = [cut.start for cut in cuts(down)]
    rows = list(zip(pieces(spans[None], (1,), down)[0] if spans.size else [None] * len(down), starts))
    results: list[list[Any]] = []
    for i, (model, cut) in enumerate(zip(models, cuts(across))):
        results.append([])
        for block, (own_spans, row) in zip(queries[i % len(queries)], rows):
            results[-1].append(
                answer(job, model, block, own_spans, cut.start, row, left_out, turns.popleft())
            )
            turns.append(dask.delayed(bool)(results[-1][-1]) if streamed else None)

    def assembled(name: str, blank: Array) -> Any:
        def block(result: Any, *size: int) -> Any:
            shape = (*size, cells.responses, *blank.shape)
            return dask.array.from_delayed(dask.delayed(getitem)(result, name), shape, blank.dtype)

        strips = ([block(r, a, d) for r, d in zip(strip, down)] for strip, a in zip(results, across))
        return dask.array.concatenate([dask.array.concatenate(strip, axis=1) for strip in strips])

    return {name: assembled(name, blank) for name, blank in question.blanks.items()}


def _answer(
    job: Any, cells: Cells, curves: Any, spans: Any, cell: int, row: int, left_out: bool, _: Any
) -> Any:
    question, report = job
    curves = curves if isinstance(curves, np.ndarray) else curves.compute()
    spans = np.empty((curves.shape[1], 0, 2)) if spans is None else spans[0]
    position = np.arange(row, row + curves.shape[1]) if left_out else None
    out, trained, asked = cells.ask(question, curves, spans, position)
    trained = [(c, note) for c, note in trained if row == 0 or note.kind is not Kind.GAPS]
    asked = [(c, replace(note, row=note.row + row)) for c, note in asked]
    report([(c + cell, note) for c, note in trained + asked])
    return out


def _unread(curves: Any, across: tuple[int, ...], down: tuple[int, ...]) -> list[list[Any]]:
    return [[shared(curves[cells, rows]) for rows in cuts(down)] for cells in cuts(across)]


def _is_streamed(cells: Cells) -> bool:
    if isinstance(cells.curves, list | np.ndarray):
        return isinstance(cells.curves, list)
    return not can_hold(cells.curves.shape[1] * cells.curves.shape[2])


def _as_sources(cells: Cells) -> Cells:
    if isinstance(cells.curves, list):
        return cells
    return replace(cells, curves=[Streamed(curves) for curves in cells.curves])


def _cell_chunks(cells: Cells, query_values: int) -> tuple[int, ...]:
    _, n, points = cells.curves.shape
    most = min(CELLS_A_TASK, BLOCK_BYTES // (8 * max(n * points, query_values, 1)))
    return regrouped(chunks_of(cells.curves, 0), most // 4, most)


def _blocks(cells: Cells, chunks: tuple[int, ...]) -> list[Any]:
    """Delayed ``Cells`` that a task can ask."""
    cells = _as_sources(cells) if _is_streamed(cells) else cells
    lazy = {name: array for name in ("curves", "y") if dask.is_dask_collection(array := getattr(cells, name))}
    rules = cells.problem.rules
    if not lazy and not dask.is_dask_collection(rules.held):
        return [shared(cells if len(chunks) == 1 else cells.subset(cut)) for cut in cuts(chunks)]
    loaded = {name: pieces(array, chunks, array.shape[1:2]) for name, array in lazy.items()}
    rest = _with(cells, Rules.none(0), **dict.fromkeys(lazy, np.empty(sum(chunks))))
    computed, assemble = dask.delayed(Rules)(rules.held, rules.asked), dask.delayed(_with)
    return [
        assemble(
            shared(rest.subset(cut)), computed, **{name: blocks[i][0] for name, blocks in loaded.items()}
        )
        for i, cut in enumerate(cuts(chunks))
    ]


def _with(cells: Cells, rules: Rules, **arrays: Any) -> Cells:
    return replace(cells, problem=replace(cells.problem, rules=rules), **arrays)
