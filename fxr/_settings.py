"""The candidates of a named estimator, and the chosen ones, in the user's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fxr._labels.fitted import Fitted
from fxr._numeric.selection import Candidates
from fxr.beta import Beta
from fxr.metrics import Metric


def candidate_options(
    candidates: Candidates, metrics: Sequence[Metric], slopes: Sequence[Beta]
) -> dict[str, list[Any]]:
    """The values along each axis of ``candidates.shape``; none for an option that does not apply."""
    return {
        "metric": [repr(metric) for metric in metrics],
        "beta": [repr(beta) for beta in slopes],
        "ridge": list(candidates.ridges) if slopes else [],
        "k" if candidates.reach.by_count else "bandwidth": candidates.reach.sizes.tolist(),
    }


def shared_settings(fitted: Fitted, metrics: Sequence[Metric], slopes: Sequence[Beta] = ()) -> dict[str, Any]:
    """The settings that every cell and response ended up with, as attributes."""
    candidates = fitted.method
    assert isinstance(candidates, Candidates)
    kernel, options = candidates.kernel, candidate_options(candidates, metrics, slopes)
    settings = {"kernel": kernel if isinstance(kernel, str) else getattr(kernel, "__name__", "function")}
    choice = (fitted.cells.learnt or {}).get("choice", np.zeros(4)).reshape(-1, 4)
    for (name, values), chosen in zip(options.items(), choice.T):
        chosen = np.unique(chosen[~np.isnan(chosen)])
        if values and len(chosen) == 1:
            settings[name] = values[int(chosen[0])]
    return settings
