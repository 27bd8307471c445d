"""Identical curves, searched as one atom and then pooled or listed."""

from typing import Any

from fxr._numeric.arrays import Array
from fxr._numeric.compiled import kernel
from fxr._numeric.compiled.shortlist import is_allowed


@kernel
def sums_of_twins(starts: Array, members: Array, y: Array, totals: Array, others: Array) -> None:
    """Each atom's sum of y, and each member's sum over the others, which its own y never enters."""
    for a in range(len(starts) - 1):
        for c in range(y.shape[1]):
            before, after = 0.0, 0.0
            for m in range(starts[a], starts[a + 1]):
                others[members[m], c] = before
                before += y[members[m], c]
            for m in range(starts[a + 1] - 1, starts[a] - 1, -1):
                others[members[m], c] += after
                after += y[members[m], c]
            totals[a, c] = before


@kernel
def pool(atom: Array, count: Array, atoms: Any, askers: Any, sums: Any, out: Array) -> None:
    """The mean y of the curves behind each entry."""
    starts, members, spans = atoms
    own, own_atom, asked = askers
    y, totals, others = sums
    for i in range(len(atom)):
        for j in range(atom.shape[1]):
            a = atom[i, j]
            for c in range(y.shape[1] if count[i, j] else 0):
                total = 0.0
                if count[i, j] == starts[a + 1] - starts[a]:
                    total = totals[a, c]
                elif count[i, j] == starts[a + 1] - starts[a] - 1 and a == own_atom[i]:
                    total = others[own[i], c]
                else:
                    for m in range(starts[a], starts[a + 1]):
                        if is_allowed(m, members, spans, i, own, asked):
                            total += y[members[m], c]
                out[i, j, c] = total / count[i, j]


@kernel
def list_members(
    distance: Array, atom: Array, count: Array, atoms: Any, askers: Any, out: Array, index: Array
) -> None:
    """Give the first ``count`` allowed curves of each entry an entry of their own."""
    starts, members, spans = atoms
    own, _, asked = askers
    for i in range(len(atom)):
        place = 0
        for j in range(atom.shape[1]):
            m, end = starts[atom[i, j]], place + int(count[i, j])
            while place < end:
                if is_allowed(m, members, spans, i, own, asked):
                    out[i, place], index[i, place] = distance[i, j], members[m]
                    place += 1
                m += 1
