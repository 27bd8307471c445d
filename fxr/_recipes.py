"""What each ``method`` of ``fit`` means: its options, its numerical form, and how to describe it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr

from fxr import beta as betas
from fxr._labels.fitted import Fitted, Tail
from fxr._labels.options import finite_sizes
from fxr._labels.reference import Reference
from fxr._labels.results import dataset_of, described
from fxr._labels.summaries import about_y
from fxr._numeric.arrays import Array
from fxr._numeric.cells import Method
from fxr._numeric.kernels import Kernel, checked_kernel
from fxr._numeric.regression import Regression
from fxr._options import (
    Betas,
    Counts,
    Metrics,
    Numbers,
    beta_list,
    bound,
    is_auto,
    metric_list,
    reach_of,
    require_one_metric,
    widens,
)
from fxr._settings import candidate_options, shared_settings

Column = tuple[Array, dict[str, Any], Tail]  # an output's blank, its attributes, and its own dimensions


@dataclass(frozen=True)
class Recipe(ABC):
    """The fields are the options as the user stated them, and are what a model file keeps."""

    name: ClassVar[str]
    title: ClassVar[str]

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise TypeError(f"method={cls.name!r} has no option {unknown[0]!r}. It takes {known}.")
        return cls(**options)

    @abstractmethod
    def method(self, reference: Reference) -> Method: ...

    @abstractmethod
    def settings(self, fitted: Fitted) -> dict[str, Any]:
        """What was stated or chosen, where every cell and response agree: the attributes of results."""

    @abstractmethod
    def cv(self, fitted: Fitted) -> xr.Dataset:
        """The candidates' settings, left-out ``rmse`` and ``weight``."""

    @abstractmethod
    def columns(self, fitted: Fitted) -> dict[str, Column]:
        """The outputs of the predictor's ``local_fit``."""

    @abstractmethod
    def summary(self, fitted: Fitted) -> dict[str, str]:
        """In plain words, what was chosen and how well it did."""


@dataclass(frozen=True)
class LocalLinear(Recipe):
    name = "local_linear"
    title = "kNN local linear regression"

    k: Counts = "auto"
    metric: Metrics = "auto"
    beta: Betas = "auto"
    ridge: Numbers = 0
    kernel: Kernel = "epanechnikov"
    bandwidth: Numbers | None = None

    def slopes(self, reference: Reference) -> tuple[betas.Beta, ...]:
        return beta_list(self.beta, reference)

    def method(self, reference: Reference) -> Regression:
        metrics = metric_list(self.metric, reference)
        reach = reach_of(self.k, self.bandwidth, reference, leaving_out=False)
        if not reach.by_count:
            require_one_metric(metrics, self.metric, self.bandwidth)
        slopes = bound(reference, self.slopes(reference) or [betas.none()])
        ridges = tuple(finite_sizes(self.ridge, "ridge").tolist())
        spaces, kernel = bound(reference, metrics), checked_kernel(self.kernel)
        return Regression(spaces, slopes, ridges, reach, kernel, widens(self.k, reach))

    def settings(self, fitted: Fitted) -> dict[str, Any]:
        reference = fitted.reference
        return shared_settings(fitted, metric_list(self.metric, reference), self.slopes(reference))

    def cv(self, fitted: Fitted) -> xr.Dataset:
        reference, method = fitted.reference, self.method(fitted.reference)
        if not method.chooses:  # scored only now, so that fitting computed nothing
            fitted = Fitted(reference, method.scored(), fitted.exclusions).learn()
        learnt = fitted.learnt()
        loss, choice = learnt.arrays["loss"], learnt.arrays["choice"]
        tried = np.nonzero(~np.isnan(loss).all((0, 1)))
        tail = Tail({"candidate": len(tried[0])})
        rmse = np.sqrt(loss[(..., *tried)])
        weight = (choice[..., None] == np.array(tried)).all(2).astype(float)
        table = {
            "rmse": learnt.part("loss", about_y(reference, "left-out error of {}"), tail, rmse),
            "weight": learnt.part("loss", described("weight in the model", "1"), tail, weight),
        }
        options = candidate_options(method, metric_list(self.metric, reference), self.slopes(reference))
        coords = {
            name: ("candidate", np.array(values)[places])
            for (name, values), places in zip(options.items(), tried)
            if values
        }
        return dataset_of(table, {"left_out": int(np.nanmax(learnt.arrays["left_out"]))}).assign_coords(
            coords
        )

    def columns(self, fitted: Fitted) -> dict[str, Column]:
        reference, none = fitted.reference, np.array(np.nan)
        count = max((beta._count for beta in self.slopes(reference)), default=0)
        directions = Tail({"direction": count}) if count > 1 else Tail()
        columns = {
            "intercept": (none, about_y(reference, "estimate of {}"), Tail()),
            "slope": (
                np.full(count, np.nan),
                described("change in the estimate for a unit of beta", None),
                directions,
            ),
            "k": (none, described("number of neighbours", "1"), Tail()),
            "bandwidth": (none, described("radius of the ball", None), Tail()),
            "degenerate": (
                np.array(False),
                described("a slope could not be fitted and was dropped", None),
                Tail(),
            ),
        }
        absent = () if count else ("slope", "degenerate")
        return {name: column for name, column in columns.items() if name not in absent} | novelty_columns()

    def summary(self, fitted: Fitted) -> dict[str, str]:
        words = {"metric": "semi-metric", "beta": "slopes on", "k": "neighbours"}
        settings = self.settings(fitted)
        rows = {words.get(name, name): str(value) for name, value in settings.items()}
        if fitted.method.chooses:
            cv = self.cv(fitted)
            rows["chosen"] = f"by left-out error, from {cv.sizes['candidate']} candidates"
            tried = [str(name) for name in cv.coords if cv[name].dims == ("candidate",)]
            if varying := [words.get(name, name) for name in tried if name not in settings]:
                rows["chosen"] += f"; for each model its own {' and '.join(varying)}"
            errors = cv.rmse.where(cv.weight > 0).min("candidate", keep_attrs=True)
            rows["left-out RMSE"] = error_range(errors)
        return rows


@dataclass(frozen=True)
class KernelRegression(LocalLinear):
    name = "kernel"
    title = "Kernel regression"

    def __post_init__(self) -> None:
        if not is_auto(self.beta) or np.any(self.ridge):
            raise ValueError(
                "method='kernel' fits no slopes, so it takes no beta or ridge. Use 'local_linear'."
            )

    def slopes(self, reference: Reference) -> tuple[betas.Beta, ...]:
        return ()


def novelty_columns() -> dict[str, Column]:
    remoteness = described("remoteness over that of the most remote training curves", "1")
    return {
        "novelty": (np.array(np.nan), remoteness, Tail()),
        "novel": (np.array(False), described("the curve is unlike any trained on", None), Tail()),
    }


def error_range(errors: xr.DataArray) -> str:
    """One error, or the least and the most over cells and responses, with units."""
    ends = dict.fromkeys(f"{float(value):.4g}" for value in (errors.min(), errors.max()))
    return f"{' to '.join(ends)} {errors.attrs.get('units', '')}".strip()
