"""Every loss that a spec may name."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from leadtime_models.learners.losses.counts import Poisson, Tweedie
from leadtime_models.learners.losses.distance import AbsoluteError, Cost, Huber, Quantile, SquaredError
from leadtime_models.learners.losses.plugin import PluginLoss
from leadtime_models.learners.losses.trading import Correlation, Sharpe

_Loss = Annotated[
    SquaredError
    | AbsoluteError
    | Huber
    | Quantile
    | Cost
    | Poisson
    | Tweedie
    | Sharpe
    | Correlation
    | PluginLoss,
    Field(discriminator="kind"),
]


def _from_name(loss: object) -> object:
    return {"kind": loss} if isinstance(loss, str) else loss


Loss = Annotated[_Loss, BeforeValidator(_from_name, json_schema_input_type=_Loss | str)]
