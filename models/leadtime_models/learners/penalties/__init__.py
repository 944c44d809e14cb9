"""Every penalty that a spec may name."""

from typing import Annotated

from pydantic import Field

from leadtime_models.learners.penalties.concentration import Concentration
from leadtime_models.learners.penalties.decorrelate import Decorrelate
from leadtime_models.learners.penalties.monotonic import Monotonic
from leadtime_models.learners.penalties.plugin import PluginPenalty
from leadtime_models.learners.penalties.prior import Prior
from leadtime_models.learners.penalties.relation import Relation
from leadtime_models.learners.penalties.smoothness import Smoothness

Penalty = Annotated[
    Prior | Smoothness | Monotonic | Relation | Decorrelate | Concentration | PluginPenalty,
    Field(discriminator="kind"),
]
