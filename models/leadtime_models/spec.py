"""What to train. `leadtime_models.resolve` fills in whatever a spec leaves out."""

from pydantic import Field

from leadtime_models.kinds import DEFAULT_KIND, Estimator
from leadtime_models.learners.spec import TrainingSpec


class Spec(TrainingSpec):
    """The roles of a table's columns, the kind of model and how to train it."""

    estimator: Estimator = Field(default_factory=DEFAULT_KIND)
