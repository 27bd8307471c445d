"""Many responses, in groups that are about as predictable and so can share their processes' settings."""

from dataclasses import dataclass, replace
from functools import partialmethod
from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, evenly, slices
from fxr._numeric.auto.blend import Blend, Outputs
from fxr._numeric.auto.members import Members, Roster
from fxr._numeric.auto.process import unexplained
from fxr._numeric.auto.wild import far_out
from fxr._numeric.cells import stack
from fxr._numeric.sample import MOST_CURVES, Sample, sampled_rows
from fxr._numeric.training import Queries, Training

_MOST_ERRORS = 2**16  # of each member, over the curves and responses that are judged together
_PROBED = 300  # curves
_GRADES = (0.003, 0.03, 0.1, 0.25, 0.5, 0.8)  # shares of a response's variance that are left unexplained


@dataclass(frozen=True)
class Blending:
    roster: Roster
    shared: bool = False  # whether responses may have the same settings
    chooses = True

    def together(self, curves: int) -> int:
        return max(1, 2**24 // curves) if self.shared else 1

    def build(self, training: Training, learnt: dict[str, Array] | None) -> "Blend | Groups":
        return (Groups if self.shared else Blend)(self.roster, training, learnt)


class Groups:
    """A ``Blend`` for each group. ``learnt`` is theirs, and the number of each response's ``group``."""

    def __init__(self, roster: Roster, training: Training, learnt: dict[str, Array] | None) -> None:
        group = _grouped(roster, training) if learnt is None else learnt["group"]
        self.blends = []
        for number in np.unique(group):
            own = np.flatnonzero(group == number)
            given = learnt and {name: values[own] for name, values in learnt.items()}
            self.blends.append((own, Blend(roster, replace(training, y=training.y.take(own, axis=1)), given)))
        self.learnt = stack([(own, blend.learnt) for own, blend in self.blends], len(group)) | {
            "group": group
        }

    def _ask(self, question: str, queries: Queries, out: Outputs, *arguments: Any) -> None:
        for own, blend in self.blends:
            part = {name: values.take(own, axis=1) for name, values in out.items()}
            getattr(blend, question)(queries, part, *arguments)
            for name, values in part.items():
                out[name][:, own] = values

    predict = partialmethod(_ask, "predict")
    summarise = partialmethod(_ask, "summarise")
    local_fit = partialmethod(_ask, "local_fit")
    neighbors = partialmethod(_ask, "neighbors")


def _grouped(roster: Roster, training: Training) -> Array:
    """Responses go together if they have the same wild values and the same grade of noise."""
    y = training.y[training.rows]
    grades = np.zeros(y.shape[1], int)
    if not roster.stated_ks and len(y) > 2:
        sample = Sample.of(training, evenly(sampled_rows(training), _PROBED))
        members = Members(roster, training, sample, training.rows[:0])
        shares = [unexplained(members.lens(m), sample.training.y) for m in range(len(roster.metrics))]
        grades = np.digitize(np.min(shares, axis=0), _GRADES)
    alike: dict[tuple[int, ...], list[int]] = {}
    for response, grade in enumerate(grades):
        wild = [] if roster.pinned else sorted(far_out(y[:, response, None], np.ones(1)))
        alike.setdefault((grade, *wild), []).append(response)
    group, most = np.empty(len(grades)), _MOST_ERRORS // min(len(y), MOST_CURVES)
    for responses in alike.values():
        for part in slices(len(responses), most):
            group[responses[part]] = responses[part][0]
    return group
