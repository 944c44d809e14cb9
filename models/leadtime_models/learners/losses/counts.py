"""Deviances for targets that are never negative. Both predict the mean."""

from typing import ClassVar, Literal

from pydantic import Field

from leadtime_models.arrays import Numeric, library_of
from leadtime_models.learners.losses.base import BaseLoss

_FLOOR = 1e-8


class Poisson(BaseLoss):
    """For counts."""

    kind: Literal["poisson"] = "poisson"
    title: ClassVar[str] = "deviance"
    positive: ClassVar[bool] = True

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        mean = predicted.clip(min=_FLOOR)
        return 2 * (actual * library_of(mean).log(actual.clip(min=_FLOOR) / mean) - actual + mean)


class Tweedie(BaseLoss):
    """For amounts that are often exactly zero."""

    kind: Literal["tweedie"] = "tweedie"
    title: ClassVar[str] = "deviance"
    power: float = Field(1.5, gt=1, lt=2, description="The variance grows as the mean to this power.")
    positive: ClassVar[bool] = True

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        mean, one, two = predicted.clip(min=_FLOOR), 1 - self.power, 2 - self.power
        return 2 * (actual.clip(min=0) ** two / (one * two) - actual * mean**one / one + mean**two / two)
