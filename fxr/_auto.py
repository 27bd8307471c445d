"""What ``method="auto"`` means: its options, its semi-metrics, and how to describe what it chose."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import xarray as xr

from fxr._labels.fitted import Fitted, Tail
from fxr._labels.reference import Reference
from fxr._labels.results import dataset_of, described
from fxr._labels.summaries import about_y
from fxr._numeric.auto.blend import DIRECTIONS
from fxr._numeric.auto.groups import Blending
from fxr._numeric.auto.lines import RIDGES
from fxr._numeric.auto.members import Roster
from fxr._options import Counts, Metrics, bound, is_auto, metric_list, reach_of
from fxr._recipes import Column, LocalLinear, Recipe, error_range, novelty_columns
from fxr.metrics import L2, SNV, Derivative, Metric, Pairwise

MOST_APART = 8  # with more responses than this, those that are alike share their settings


@dataclass(frozen=True)
class Auto(Recipe):
    name = "auto"
    title = "Default model: a blend chosen by left-out error"

    k: Counts = "auto"
    metric: Metrics = "auto"

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        others = {field.name for field in fields(LocalLinear)} - {field.name for field in fields(cls)}
        if stated := [name for name in options if name in others]:
            raise TypeError(
                f"The default model sets {stated[0]} itself. To state it, pass method='local_linear' too."
            )
        return super().of(options)

    def metrics(self, reference: Reference) -> tuple[Metric, ...]:
        if not is_auto(self.metric):
            return tuple(map(_scorable, metric_list(self.metric, reference)))
        grid = reference.grid
        points = min(coordinate.size for coordinate in grid.coordinates.values())
        if grid.domain.is_field or points < 5:
            return L2(), SNV()

        def derivative(order: int, share: float) -> Derivative:
            widest = min(255, 2**20 // points)  # a filter holds a window's weights for every point
            return Derivative(order, window=max(order + 3, min(int(share * points), widest)) | 1)

        plain = L2(), derivative(1, 0.3), derivative(2, 0.08)
        return *plain, SNV(), SNV(derivative(1, 0.08)), SNV(derivative(2, 0.25))

    def roster(self, reference: Reference, labels: bool = False) -> Roster:
        ks = () if is_auto(self.k) else reach_of(self.k, None, reference, leaving_out=True).sizes.tolist()
        return Roster(bound(reference, self.metrics(reference)), tuple(ks), labels)

    def method(self, reference: Reference) -> Blending:
        return Blending(self.roster(reference), shared=reference.responses.size > MOST_APART)

    def settings(self, fitted: Fitted) -> dict[str, Any]:
        ks = self.roster(fitted.reference).stated_ks
        metrics = self.metrics(fitted.reference)
        stated = ({"metric": repr(metrics[0])} if len(metrics) == 1 else {}) | (
            {"k": ks[0]} if len(ks) == 1 else {}
        )
        return {"method": self.name, **stated}

    def cv(self, fitted: Fitted) -> xr.Dataset:
        reference, learnt = fitted.reference, fitted.learnt()
        ks, names = self.roster(reference).ks, [repr(metric) for metric in self.metrics(reference)]
        members = [
            ("mean", "", np.nan, np.nan),
            *(("Gaussian process", name, np.nan, np.nan) for name in names),
            *(("local linear", name, k, ridge) for name in names for k in ks for ridge in RIDGES),
        ]
        loss, squares = learnt.arrays["loss"], learnt.arrays["residual"] ** 2
        tried, counts = ~np.isnan(loss).all((0, 1)), np.isfinite(squares).sum(2)
        tail = Tail({"candidate": int(tried.sum())})
        own = np.sqrt(np.nansum(squares, axis=2) / np.where(counts, counts, np.nan))
        table = {
            "rmse": (about_y(reference, "left-out error of {}"), tail, np.sqrt(loss[..., tried])),
            "weight": (described("weight in the model", "1"), tail, learnt.arrays["weight"][..., tried]),
            "model_rmse": (about_y(reference, "left-out error of the blend for {}"), Tail(), own),
        }
        columns = zip(("member", "metric", "k", "ridge"), zip(*members))
        parts = {name: learnt.part("loss", *about) for name, about in table.items()}
        coords = {name: ("candidate", np.array(values)[tried]) for name, values in columns}
        return dataset_of(parts, {"left_out": int(counts.max())}).assign_coords(coords)

    def columns(self, fitted: Fitted) -> dict[str, Column]:
        none = np.array(np.nan)
        columns = {
            "intercept": (none, about_y(fitted.reference, "estimate of {}")),
            "k": (none, described("number of curves in the leading fit", "1")),
            "bandwidth": (none, described("radius of the leading fit, infinite unless it is local", None)),
        }
        slope = about_y(fitted.reference, "change in {} for a standard deviation of each principal score")
        return (
            {name: (*column, Tail()) for name, column in columns.items()}
            | {"slope": (np.full(DIRECTIONS, np.nan), slope, Tail({"direction": DIRECTIONS}))}
            | novelty_columns()
        )

    def summary(self, fitted: Fitted) -> dict[str, str]:
        cv, learnt = self.cv(fitted), fitted.learnt().arrays
        weight = cv.weight.mean([dim for dim in cv.weight.dims if dim != "candidate"]).values
        shares: dict[str, float] = {}
        for member, metric, share in zip(cv.member.values, cv.metric.values, weight):
            name = f"{member} in {metric}" if metric else "the mean of y"
            shares[name] = shares.get(name, 0) + share
        ranked = sorted((name for name in shares if shares[name] >= 0.005), key=lambda name: -shares[name])
        rows = {f"member {i + 1}": f"{shares[name]:4.0%} {name}" for i, name in enumerate(ranked)}
        rows["chosen"] = f"by left-out error, from {cv.sizes['candidate']} candidates"
        if cv.model_rmse.size > 1:
            rows["chosen"] += "; the shares are means over the models"
        if wild := np.isfinite(learnt["wild"]).sum(2).max():
            most = "up to " * (cv.model_rmse.size > 1)
            rows["set aside"] = f"{most}{wild} with a curve or a response far from all the rest"
        rows["left-out RMSE"] = error_range(cv.model_rmse)
        return rows


def _scorable(metric: Metric) -> Metric:
    """The metric, if it has principal scores that do not depend on y."""
    inner: Any = metric
    while hasattr(inner, "metric"):
        inner = inner.metric
    if metric._supervised or isinstance(inner, Pairwise) or getattr(inner, "p", 2) != 2:
        raise ValueError(
            f"The default model cannot use metric={metric!r}: it needs a Euclidean one that is not learnt "
            "from y. Pass method='local_linear' too."
        )
    return metric
