"""A loss of one's own."""

from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from leadtime_models.arrays import Floats, Numeric
from leadtime_models.learners.losses.base import BaseLoss, Outcome
from leadtime_models.learners.plugins import PluginName, PluginOptions, load_plugin


class PluginLoss(BaseLoss):
    """A loss from an installed package, by its entry point in the group `leadtime.losses`."""

    kind: Literal["plugin"] = "plugin"
    name: PluginName
    options: PluginOptions
    outputs: Literal["values", "positive", "positions"] | None = Field(
        None, description="Filled in from the package, so that the version predicts without it."
    )

    @cached_property
    def _own(self) -> BaseLoss:
        return load_plugin(BaseLoss, "leadtime.losses", self.name, self.options, "loss")

    def resolved(self) -> BaseLoss:
        return self.model_copy(update={"outputs": self._own_outputs})

    @property
    def _own_outputs(self) -> str:
        return "positions" if self._own.trading else "positive" if self._own.positive else "values"

    @property
    def trading(self) -> bool:  # type: ignore[override]
        return (self.outputs or self._own_outputs) == "positions"

    @property
    def positive(self) -> bool:  # type: ignore[override]
        return (self.outputs or self._own_outputs) == "positive"

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"{self.name} loss"

    @property
    def turnover_cost(self) -> Any:
        return getattr(self._own, "turnover_cost", 0.0)

    @property
    def level(self) -> float | None:
        return self._own.level

    def value(self, outcome: Outcome) -> Numeric:
        return self._own.value(outcome)

    def own_metrics(self, predicted: Floats, actual: Floats, weights: Floats) -> dict[str, float]:
        return self._own.own_metrics(predicted, actual, weights)
