from typing import ClassVar

from leadtime_models import BaseLoss, BasePenalty, Prepared


class Expectile(BaseLoss):
    under: float = 4.0  # how much more a shortfall costs

    def errors(self, predicted, actual):
        error = actual - predicted
        return self.under * error.clip(min=0) ** 2 + error.clip(max=0) ** 2


class Ceiling(BasePenalty):
    most: float

    def prepare(self, setting):
        most = setting.constant(setting.units.standard(self.most))
        return Prepared(lambda outcome, views, rows: (outcome.predicted - most).clip(min=0).mean())


class Sortino(BaseLoss):
    trading: ClassVar[bool] = True

    def value(self, outcome):
        gains = outcome.predicted * outcome.actual
        return -gains.mean() / ((gains.clip(max=0) ** 2).mean() + 1e-24) ** 0.5
