"""A job's notes, as one warning in the user's own labels."""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

from fxr._labels.layout import Axis
from fxr._numeric.notes import Kind, Note, TooFewCurves

_PACKAGE = str(Path(__file__).parents[1])

_MESSAGES = {
    Kind.GAPS: "{count} of the curves are partly missing and left out (first: {first}). "
    "Fill their gaps with .fda.interp to use them.",
    Kind.QUERY_GAPS: "{count} of the curves asked about are partly missing and give NaN (first: {first}). "
    "Fill their gaps with .fda.interp.",
    Kind.EMPTY_BALL: "{count} of the queries have an empty ball, with no curve to learn from, and give NaN "
    "(first: {first}). Use k or a larger bandwidth, or exclude less.",
    Kind.EMPTY_ORIGIN: "{count} of the queries give NaN (first: {first}): no curve lies within any candidate "
    "bandwidth of the origin, so every V(h) is infinite. Centre the curves, or use ball='local'.",
    Kind.FEW_CURVES: "{count} of the models give NaN (first: {first}). {text}",
}


@dataclass(frozen=True)
class Report:
    """Called with ``(cell, note)`` pairs, at once for eager work and from the task for lazy work."""

    cells: Axis
    samples: Axis
    queries: Axis
    models: int  # cells times responses: if none of them can be fitted, that is an error
    silent: tuple[Kind, ...] = ()  # already told

    def __call__(self, notes: list[tuple[int, Note]]) -> None:
        if not notes:
            return
        sentences = {kind: self._sentence(kind, notes) for kind in _MESSAGES}
        failed = [note for _, note in notes if note.kind in (Kind.NO_CURVES, Kind.FEW_CURVES)]
        if failed and sum(note.count for note in failed) >= self.models:
            reason = max(note.text for note in failed) or (
                "There are no usable curves: each is missing, has a gap, or lacks a response."
            )
            raise TooFewCurves(f"{reason} {sentences[Kind.GAPS]}".strip())
        if any(sentences.values()):
            warnings.warn(" ".join(filter(None, sentences.values())), stacklevel=_caller_level())

    def _sentence(self, kind: Kind, notes: list[tuple[int, Note]]) -> str:
        found = [(cell, note) for cell, note in notes if note.kind is kind]
        if not found or kind in self.silent:
            return ""
        cell, note = min(found, key=lambda pair: (pair[0], pair[1].row))
        rows = {Kind.GAPS: self.samples, Kind.FEW_CURVES: Axis()}.get(kind, self.queries)
        first = ", ".join(rows.name(note.row) + self.cells.name(cell)) or "the only one"
        return _MESSAGES[kind].format(count=sum(n.count for _, n in found), first=first, text=note.text)


def _caller_level() -> int:
    """Point the warning at the user's line, however deep in the package it arose."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    return level
