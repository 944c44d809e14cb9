"""Every kind that a spec may name."""

from typing import Annotated, get_args

from pydantic import Field

from leadtime_models.estimators.mlp.kind import Mlp
from leadtime_models.estimators.protocol import Kind

DEFAULT_KIND = Mlp
_Kinds = Mlp

Estimator = Annotated[_Kinds, Field(discriminator="kind")]
KINDS: dict[str, type[Kind]] = {kind.model_fields["kind"].default: kind for kind in get_args(_Kinds) or [Mlp]}
