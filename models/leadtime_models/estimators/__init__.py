"""Every kind that a spec may name."""

from typing import Annotated, get_args

from pydantic import Field

from leadtime_models.estimators.ensemble.kind import Ensemble
from leadtime_models.estimators.linear.kind import Linear
from leadtime_models.estimators.mlp.kind import Mlp
from leadtime_models.estimators.protocol import Kind
from leadtime_models.estimators.trees.kinds import Boosting, Forest
from leadtime_models.series.forecasters.kinds import Cnn, Lstm

DEFAULT_KIND = Ensemble
_Kinds = Ensemble | Mlp | Linear | Boosting | Forest | Lstm | Cnn

Estimator = Annotated[_Kinds, Field(discriminator="kind")]
KINDS: dict[str, type[Kind]] = {kind.model_fields["kind"].default: kind for kind in get_args(_Kinds)}
