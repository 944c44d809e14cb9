"""What a loss is. Each formula is written once, over operators that NumPy and torch share."""

from dataclasses import dataclass
from typing import ClassVar

from leadtime_models.arrays import Floats, Numeric
from leadtime_models.options import Options


@dataclass(slots=True)
class Outcome:
    """Predictions beside what happened. Any axes before [rows, targets] are members of an ensemble."""

    predicted: Numeric  # [..., rows, targets]
    actual: Numeric  # the same shape, 0 where empty
    weights: Numeric | None  # the same shape, 0 where empty; None if all are 1
    before: Numeric = None  # trading: what was predicted at each row's previous time in its series
    time_ends: Numeric = None  # trading: the last row of each distinct time


class BaseLoss(Options):
    """A subclass implements `errors`, or else `value`. One that is no plug-in also fixes its `kind`."""

    kind: str
    title: ClassVar[str] = "loss"  # as a verdict names it
    squared: ClassVar[bool] = False  # verdicts compare its root
    trading: ClassVar[bool] = False  # outputs are positions, scored over runs of consecutive times
    positive: ClassVar[bool] = False  # predictions must be above 0, so networks output their logarithm

    @property
    def level(self) -> float | None:
        """The quantile of the target that minimises this loss. None for the mean."""
        return None

    def resolved(self) -> "BaseLoss":
        """As a version's spec holds it."""
        return self

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        """The loss of each cell."""
        raise NotImplementedError

    def value(self, outcome: Outcome) -> Numeric:
        """One number: lower is better."""
        errors = self.errors(outcome.predicted, outcome.actual)
        return (errors if outcome.weights is None else errors * outcome.weights).mean()

    def own_metrics(self, predicted: Floats, actual: Floats, weights: Floats) -> dict[str, float]:
        """Scores in the user's units that only this loss calls for. `actual` is NaN where `weights` is 0."""
        return {}
