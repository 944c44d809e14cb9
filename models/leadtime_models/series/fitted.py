"""What a trained series model holds. `SeriesModel` adds what it does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leadtime_models.data.types import ColumnType, Feature
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.report import Report
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.layout import SeriesLayout
from leadtime_models.series.drift import CovariateDrift
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.launches.model import Launches


@dataclass(repr=False, eq=False)
class FittedSeries:
    spec: TrainingSpec
    report: Report
    features: list[Feature]
    column_types: dict[str, ColumnType]  # every column that it may be sent
    forecaster: Forecaster
    stored: StoredHistory
    drift: CovariateDrift
    trained_until: int  # time keys
    data_end: int
    launches: Launches | None = None  # for series with no value
    groups: Groups | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # how the training file was spelt; the service's

    @property
    def targets(self) -> list[str]:
        return self.spec.targets

    @property
    def layout(self) -> SeriesLayout:
        return self.stored.frame.layout

    @property
    def ids(self) -> Ids:
        """Of the series that it trained on."""
        return self.stored.frame.spans.ids

    def verify(self) -> None:
        """Raises unless what a plain forecast leaves out works too: drift, seasons and ranges."""
        frame = self.stored.recent(np.arange(1), self.forecaster.context, self.layout.horizon)
        if min(self.layout.seasons) < 1 or any(column.null_count for column in self.ids.columns):
            raise ValueError("a season or an id is empty")
        with np.errstate(all="ignore"):
            self.drift.check(frame, np.arange(3) % len(frame.targets))
            self.forecaster.out_of_range(frame.panel(), self.layout.horizon)
