"""A model's data as steps. Order lines are summed, and steps with no row are zeros where the version says so.

Only a window of the rows is read. Its margin of whole steps keeps its edges from passing for an export's.
"""

from dataclasses import dataclass

import numpy as np

from leadtime_models.notices import Notice
from leadtime_models.operating.keys import RowKeys
from leadtime_models.operating.layers import Layer
from leadtime_models.series.data.steps import later_steps
from leadtime_models.series.model import SeriesModel

MARGIN = 2  # steps
AMPLE_ROWS = 1000  # in the margin; fewer cannot tell a quiet start from a hole, so all earlier rows are read


@dataclass(frozen=True)
class StepRules:
    model: SeriesModel

    @classmethod
    def of(cls, keys: RowKeys) -> "StepRules | None":
        """None where each row is a step already, and a step with no row is a gap."""
        model = keys.model
        is_raw = isinstance(model, SeriesModel) and (keys.sums_rows or model.layout.missing_rows == "zero")
        return cls(model) if is_raw and isinstance(model, SeriesModel) else None

    def start(self, time: int, later: int = 0) -> int:
        """Where the step that holds this time starts, or the one so many steps later."""
        layout, times = self.model.layout, np.array([time])
        if layout.aggregation is None:
            return int(layout.grid.times(layout.grid.ticks(times) + later, np.zeros(1, np.int64))[0])
        bins = layout.aggregation.bins
        return int(bins.starts(bins.ticks(times) + later)[0])

    def name(self, time: int) -> int:
        """The time by which that step is known."""
        aggregation = self.model.layout.aggregation
        return (
            time
            if aggregation is None
            else int(aggregation.bins.names(aggregation.bins.ticks(np.array([time])))[0])
        )

    def steps(self, rows: Layer, covered: int, every_series: bool, over_stored: bool = False) -> Layer:
        """`covered` is the last time that the rows are known to cover. Unless they go `over_stored` ones,
        the rows are all there is of their times."""
        model, keys = self.model, RowKeys(self.model)
        through = keys.spell_row(covered) if covered > rows.times.max() else None
        table = keys.completed(rows.table)
        made = later_steps(
            model.stored, table, through, every_series, not over_stored, model.spec.benchmarks
        ).table
        return Layer(made, keys.step_times(made) if made.num_rows else np.zeros(0, np.int64))

    def last_whole(self, rows: Layer, covered: int) -> int:
        """The name of the last step that these rows cover whole."""
        layout = self.model.layout
        if layout.aggregation is None:
            return covered
        lines = layout.aggregation.read(rows.table.select(layout.aggregation.clock.columns), [])
        return layout.aggregation.apply(lines, [], covered if covered > rows.times.max() else None).end

    def partial_period(self, last_whole: int, last_row: int) -> list[Notice]:
        if last_whole >= (step := self.name(last_row)):
            return []
        message = (
            f"The data cover only part of the step {self.model.layout.clock.spell_one(step)}, so it is "
            "left out until the rest is posted. If its last days had no rows, post with `through`."
        )
        return [Notice(code="partial_period", message=message)]
