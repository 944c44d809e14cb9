"""What a kind of job is asked with. Each is one file in `kinds/`, and gets its route from there."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
from pydantic import Field

from leadtime.jobs.records import Json
from leadtime.limits import Limits
from leadtime_models import resolve
from leadtime_models.spec import Spec


class JobRequest(Spec):
    """A training body, less its table. A kind adds its own members."""

    promote: Literal["first", "always", "never", "if_better"] = Field(
        "first",
        description="When the new version, if any, becomes `champion`. `first`: only if the model has none.",
    )

    @property
    def spec(self) -> Spec:
        """The spec's members alone, as they were given."""
        return Spec(
            **{name: getattr(self, name) for name in self.model_fields_set & Spec.model_fields.keys()}
        )

    def check(self, table: pa.Table, limits: Limits) -> list[Spec]:
        """The resolved specs that the job starts from. Raises InputError for whatever is known to fail."""
        return [resolve(self.spec, table)]

    def arguments(self) -> Json:
        """What the job's row keeps: the spec, and beside it the kind's own members."""
        own = self.model_dump(mode="json", exclude=set(Spec.model_fields))
        return own | {"spec": self.spec.model_dump(mode="json", exclude_unset=True)}


@dataclass(frozen=True)
class JobKind:
    name: str
    summary: str
    request: type[JobRequest]  # its docstring describes the route
    example: Json
