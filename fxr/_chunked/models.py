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

QUERIES_A_TASK = 2**17  # small chunks are joined up to this, which keeps a tile's queries close together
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
    streamed = _is_streamed(cells)
    cells = _as_sources(cells) if streamed else cells
    parts = _by_block(question, cells.curves[0]) if streamed and question.by_block else [question]
    answers = max(sum(blank.size for blank in part.blanks.values()) for part in parts)
    width = max(curves.shape[2], cells.responses * answers)
    across = (1,) * len(cells.curves) if streamed else _cell_chunks(cells, curves.shape[1] * width)
    most = BLOCK_BYTES // (8 * width * max(across))
    # Threads share out one task's tiles, but a cluster needs tasks for its workers.
    joined_up = min(most, QUERIES_A_TASK if workers() is None else QUERIES_A_TASK // 8)
    down = regrouped(chunks_of(curves, 1), most if streamed else joined_up, 3 * most // 2)
    # Beside streamed curves, a block of queries reads itself when its turn comes, and only so many have a
    # turn at once. Otherwise dask would load them all while the first pass runs.
    queries = (_unread if streamed else pieces)(curves, across if len(curves) > 1 else (1,), down)
    turns = deque([None] * (parallel_tasks() if streamed and not parts[0].scans else 1))
    own_spans = pieces(spans[None], (1,), down)[0] if spans.size else [None] * len(down)
    models, cell_cuts, row_cuts = _blocks(cells, across), cuts(across), cuts(down)
    jobs = [shared((part, left_out, None if k else report)) for k, part in enumerate(parts)]

    results, answer = {}, dask.delayed(_answer)
    for i, j, k in np.ndindex(len(across), len(down), len(parts)):
        block, first = queries[i % len(queries)][j], (cell_cuts[i].start, row_cuts[j].start)
        results[i, j, k] = answer(jobs[k], models[i], block, own_spans[j], *first, turns.popleft())
        turns.append(dask.delayed(bool)(results[i, j, k]) if streamed else None)

    def tile(name: str, i: int, j: int, k: int) -> Any:
        blank = parts[k].blanks[name]
        shape = (across[i], down[j], cells.responses, *blank.shape)
        return dask.array.from_delayed(dask.delayed(getitem)(results[i, j, k], name), shape, blank.dtype)

    def joined(name: str, *place: int) -> Any:
        if len(place) == 3:
            return tile(name, *place)
        axis, chunks = [(0, across), (1, down), (-1, parts)][len(place)]
        return dask.array.concatenate([joined(name, *place, i) for i in range(len(chunks))], axis)

    return {name: joined(name) for name in question.blanks}


def _by_block(question: Question, source: Streamed) -> list[Question]:
    return [
        replace(
            question,
            blanks={k: v[block] for k, v in question.blanks.items()},
            arguments=(block,),
            scans=False,
        )
        for wave in source.waves()
        for block in wave
    ]


def _answer(job: Any, cells: Cells, curves: Any, spans: Any, cell: int, row: int, _turn: Any) -> Any:
    question, left_out, report = job
    curves = curves if isinstance(curves, np.ndarray) else curves.compute()
    spans = np.empty((curves.shape[1], 0, 2)) if spans is None else spans[0]
    position = np.arange(row, row + curves.shape[1]) if left_out else None
    out, trained, asked = cells.ask(question, curves, spans, position)
    if report:
        trained = [(c, note) for c, note in trained if row == 0 or note.kind is not Kind.GAPS]
        asked = [(c, n if n.kind is Kind.FEW_CURVES else replace(n, row=n.row + row)) for c, n in asked]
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
