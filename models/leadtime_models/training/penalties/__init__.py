"""Every penalty that a spec may name."""

from typing import Annotated

from pydantic import Field

from leadtime_models.training.penalties.concentration import Concentration
from leadtime_models.training.penalties.decorrelate import Decorrelate
from leadtime_models.training.penalties.monotonic import Monotonic
from leadtime_models.training.penalties.prior import Prior
from leadtime_models.training.penalties.relation import Relation
from leadtime_models.training.penalties.smoothness import Smoothness

Penalty = Annotated[
    Prior | Smoothness | Monotonic | Relation | Decorrelate | Concentration, Field(discriminator="kind")
]
