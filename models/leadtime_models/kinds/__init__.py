"""Every kind that a spec may name."""

from typing import Annotated, get_args

from pydantic import Field

from leadtime_models.kinds.boosting import Boosting
from leadtime_models.kinds.cnn import Cnn
from leadtime_models.kinds.ensemble import Ensemble
from leadtime_models.kinds.forest import Forest
from leadtime_models.kinds.kind import Kind
from leadtime_models.kinds.linear import Linear
from leadtime_models.kinds.lstm import Lstm
from leadtime_models.kinds.mlp import Mlp

DEFAULT_KIND = Ensemble
_Kinds = Ensemble | Mlp | Linear | Boosting | Forest | Lstm | Cnn

Estimator = Annotated[_Kinds, Field(discriminator="kind")]
KINDS: dict[str, type[Kind]] = {kind.model_fields["kind"].default: kind for kind in get_args(_Kinds)}
