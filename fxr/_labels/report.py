"""A job's notes, as one warning in the user's own labels."""

import sys
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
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
_NO_CURVES = "There are no usable curves: each is missing, has a gap, or lacks a response."
# Each part of a job has its own queries, but meets the same training curves and models again.
_ABOUT_TRAINING = (Kind.GAPS, Kind.FEW_CURVES)


@dataclass(frozen=True)
class _Finding:
    count: int
    first: str  # in the user's labels
    text: str


_Findings = dict[Kind, _Finding]
_gathered: ContextVar[_Findings | None] = ContextVar("gathered", default=None)


@dataclass(frozen=True)
class Report:
    """Called with ``(cell, note)`` pairs, at once for eager work and from the task for lazy work."""

    cells: Axis
    samples: Axis
    queries: Axis
    responses: Axis
    models: int  # cells times responses: if none of them can be fitted, that is an error
    silent: tuple[Kind, ...] = ()  # already told

    def __call__(self, notes: list[tuple[int, Note]]) -> None:
        kinds = {note.kind for _, note in notes if note.kind in _MESSAGES and note.kind not in self.silent}
        findings = {kind: self._finding(kind, notes) for kind in kinds}
        failed = [note for _, note in notes if note.kind in (Kind.NO_CURVES, Kind.FEW_CURVES)]
        if failed and sum(note.count for note in failed) >= self.models:
            reason = max(note.text for note in failed) or _NO_CURVES
            raise TooFewCurves(f"{reason} {_sentences(findings, [Kind.GAPS])}".strip())
        _tell(findings)

    def _finding(self, kind: Kind, notes: list[tuple[int, Note]]) -> _Finding:
        found = [(cell, note) for cell, note in notes if note.kind is kind]
        cell, note = min(found, key=lambda pair: (pair[0], pair[1].row))
        rows = {Kind.GAPS: self.samples, Kind.FEW_CURVES: self.responses}.get(kind, self.queries)
        first = ", ".join(rows.name(note.row) + self.cells.name(cell)) or "the only one"
        return _Finding(sum(n.count for _, n in found), first, note.text)


class OneWarning:
    """Within it, the reports of several jobs make one warning. Lazy work still warns at compute."""

    def __enter__(self) -> None:
        self._findings: _Findings = {}
        self._token = _gathered.set(self._findings)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        _gathered.reset(self._token)
        if error is None:
            _tell(self._findings)


def _tell(findings: _Findings) -> None:
    gathered = _gathered.get()
    if gathered is None:
        if findings:
            warnings.warn(_sentences(findings, _MESSAGES), stacklevel=_caller_level())
        return
    for kind, new in findings.items():
        if old := gathered.get(kind):
            count = max(old.count, new.count) if kind in _ABOUT_TRAINING else old.count + new.count
            new = replace(old, count=count)
        gathered[kind] = new


def _sentences(findings: _Findings, kinds: Iterable[Kind]) -> str:
    return " ".join(_MESSAGES[kind].format(**asdict(findings[kind])) for kind in kinds if kind in findings)


def _caller_level() -> int:
    """Point the warning at the user's line, however deep in the package it arose."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    return level
