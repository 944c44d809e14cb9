"""What the kinds on LightGBM share."""

from typing import Any

from pydantic import Field

from leadtime_models.kinds.kind import Kind
from leadtime_models.learners.spec import TrainingSpec


class TreeKind(Kind):
    min_leaf_rows: int = Field(20, ge=1, le=10**9, description="Never more than a twentieth of the rows.")

    def leaf_rows(self, rows: int) -> int:
        return max(1, min(self.min_leaf_rows, rows // 20))

    def series_defaults(self, spec: TrainingSpec) -> dict[str, Any]:
        return {name: value for name, value in self.training_defaults(spec, 0).items() if name != "penalties"}
