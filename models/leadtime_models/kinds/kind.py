"""What a kind of model is: its options, and how it fits a table and the parts of a series model.

A kind's module is imported whenever a spec is read, so it imports torch and LightGBM only when it fits.
"""

from typing import Any, ClassVar, NoReturn

from leadtime_models import presets
from leadtime_models.data.examples import Examples
from leadtime_models.errors import InputError, listing
from leadtime_models.learners.penalties.monotonic import Monotonic
from leadtime_models.learners.spec import KindOptions, TrainingSpec
from leadtime_models.learners.units import Units
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.problem import Fit, TableProblem


class Kind(KindOptions):
    """A subclass declares `kind: Literal["name"] = "name"`."""

    for_tables: ClassVar[bool] = True  # False for kinds that need a horizon
    series_losses: ClassVar[list[str]] = ["quantile"]

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        """A default (or None) for each `training` option that this kind honours on a table of `rows`."""
        raise NotImplementedError

    def check(self, spec: TrainingSpec) -> None:
        """Raise InputError for a loss, penalty or mix of options that a table model cannot honour."""

    def units(self, spec: TrainingSpec, rows: Examples) -> Units:
        """The units that this kind computes its loss in."""
        return Units.fit(rows, spec.loss)

    def fit_table(self, problem: TableProblem) -> Fit:
        """Fit on `problem.train`, stop by `problem.validation`, and refit if `spec.training.refit`."""
        raise NotImplementedError

    def series_defaults(self, spec: TrainingSpec) -> dict[str, Any]:
        """As `training_defaults`. These suit any kind with a network."""
        preset = presets.SeriesNetwork
        batch_size = min(
            max(preset.batch_cells // min(spec.horizon or 1, presets.Sampling.most_steps), 8), 256
        )
        return preset.training | {
            "batch_size": batch_size,
            "momentum": None,
            "loss": "quantile",
            "refit": True,
            "max_seconds": None,
            "seed": 0,
        }

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        """By name. One part stands alone; several are blended, with the smoother among them."""
        raise NotImplementedError


def refuse_soft_penalties(spec: TrainingSpec) -> None:
    """For a kind that takes only `monotonic`, as a hard constraint."""
    directions: dict[tuple[str, str], str] = {}
    for penalty in spec.training.penalties or []:
        if not isinstance(penalty, Monotonic):
            refuse_penalty(spec, f"the {penalty.kind} penalty")
        for target in [penalty.target] if penalty.target else spec.targets:
            if directions.setdefault((penalty.feature, target), penalty.direction) != penalty.direction:
                refuse_penalty(spec, f"monotonic penalties in both directions on {penalty.feature!r}")


def refuse_penalty(spec: TrainingSpec, what: str) -> NoReturn:
    raise InputError(
        f"Kind {spec.estimator.kind!r} cannot honour {what}. Use kind 'ensemble' or 'mlp'.",
        ("training", "penalties"),
    )


def refuse_other_losses(spec: TrainingSpec, losses: list[str]) -> None:
    loss = spec.loss.model_dump()["kind"]
    if loss not in losses:
        raise InputError(
            f"Kind {spec.estimator.kind!r} cannot honour the loss {loss!r}. It takes {listing(losses)}. "
            "Kinds 'ensemble' and 'mlp' take every loss.",
            ("training", "loss"),
        )
