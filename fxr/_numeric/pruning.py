"""The pruned search for one tile of nearby queries.

Survivors of the screen are only logged at first. Meanwhile their likely distances give a guess at each
query's radius, so that most of them are dropped unmeasured. The guess is right if k curves turn out to lie
inside it; otherwise that query is searched again, with more caution.
"""

from typing import Any

import numpy as np

from fxr._numeric.arrays import Array, frozen
from fxr._numeric.screen import Screen


def search_tile(screen: Screen, sketch: Array, leading: Array, exact: Any, shortlist: Any) -> bool:
    """Fill the shortlists, visiting the nearest leaves first. False if ties overflow one."""
    from fxr._numeric.compiled.guess import CAUTIONS, empty_tally
    from fxr._numeric.compiled.lanes import SINGLES
    from fxr._numeric.compiled.pruned import measure, screen_leaves
    from fxr._numeric.compiled.shortlist import settle

    (distance, _, _, filled, radius), k, *_ = shortlist
    n, room, stated = len(radius), 4 * distance.size, radius.copy()
    stored = frozen(screen.panels, "f4"), frozen(screen.slots, "i8"), frozen(screen.boxes, "f4")
    tree, tile = (*stored, screen.scale, screen.slack), _tile(sketch, leading, SINGLES)
    nearest_first = np.square(screen.centres - tile[1].sum(1, keepdims=True) / n).sum(0).argsort()
    log = tuple(np.empty(room, kind) for kind in (np.uint32, np.uint32, np.float32, np.uint16))
    hits = np.empty(n + 4, np.uint32), np.empty(n + 4, np.int64), np.empty((n + 4) * SINGLES, np.float32)
    counted = np.zeros(n, np.int64)

    for caution in CAUTIONS:
        leaves, tally = nearest_first, empty_tally(n, k + 1 if caution else np.inf, caution)
        scratch = np.empty(n + 4, np.int64), np.full(len(screen.boxes) - len(leaves), -1), hits
        while len(leaves):
            done, logged = screen_leaves(leaves, tree, tile, scratch, tally, log, shortlist)
            if not measure(log, logged, tree, tile, exact, counted, shortlist):
                return False
            leaves = leaves[done:]
        settle(shortlist, counted)
        (*_, guess), (*_, limit) = tally, tile
        wrong = radius == guess  # k curves inside a guess would have lowered the radius
        if not wrong.any():
            break
        counted[wrong], filled[wrong], radius[wrong] = 0, 0, stated[wrong]
        limit[:n] = np.where(wrong, np.inf, -1)  # the others rest
    return True


def _tile(sketch: Array, leading: Array, lanes: int) -> tuple[Array, Array, Array, Array]:
    """The queries as the kernels want them."""
    n, left = len(sketch), sketch * np.float32(-2)
    left[:, -1] = sketch[:, -1]
    padded = np.zeros((leading.shape[1] + 1, -(-n // lanes) * lanes), np.float32)
    padded[:-1, :n], padded[-1, n:] = leading.T, -1
    return left, padded[:-1], np.sqrt(sketch[:, -1]), padded[-1]
