"""What a job has to tell the user, gathered so that it is said once."""

from dataclasses import dataclass
from enum import Enum, auto

NO_NEIGHBOURS = (
    "No curve has a neighbour to choose by: their windows overlap, or exclusion rules bar them from each "
    "other. Use a longer record or a shorter window, or exclude less."
)


class Kind(Enum):
    GAPS = auto()  # training curves that are partly missing
    QUERY_GAPS = auto()
    EMPTY_BALL = auto()  # queries with no curve to learn from
    EMPTY_ORIGIN = auto()  # queries whose every V(h) is infinite
    NO_CURVES = auto()  # cells
    FEW_CURVES = auto()  # cells with fewer curves than k


@dataclass(frozen=True)
class Note:
    kind: Kind
    count: int = 1
    row: int = 0  # the first curve concerned, or for FEW_CURVES the first response
    text: str = ""


class TooFewCurves(ValueError):
    """Stops one model. In a grid that is a missing cell; alone it is an error."""
