"""Whether a new series model should replace the champion. Both forecast from the same origins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError, listing
from leadtime_models.metrics.sums import SUMS
from leadtime_models.report import Comparison
from leadtime_models.series.blend.forecaster import ForecastArrays
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.prepare import Prepared
from leadtime_models.series.data.splitting import MOST_VALIDATION_WINDOWS, windows_from
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.scores.evaluating import lay_over
from leadtime_models.series.scores.windows import ScoredWindows, loss_of
from leadtime_models.workflows.compare.tables import NO_FAIR_ROWS, decide, keep_champion


def compare_series(
    challenger: SeriesModel, champion: SeriesModel, table: pa.Table, own: Prepared
) -> Comparison:
    """`challenger` has the weights that never trained on the validation rows."""
    if not set(challenger.targets) <= set(champion.targets):
        return keep_champion(f"it forecasts {listing(champion.targets)}, so the two cannot be compared.")
    try:
        theirs, _ = lay_over(champion, table)
    except InputError as error:
        return keep_champion(f"it cannot be scored on this table. {error.message}")
    if not _same_steps(own.frame, theirs):
        return keep_champion(
            "it has other series columns or another frequency, so the two cannot be compared."
        )

    horizon, held_out = min(challenger.layout.horizon, champion.layout.horizon), own.split.validation_starts
    choices = {
        "later than all of the champion's data": np.maximum(
            held_out, own.frame.steps_before(champion.data_end + 1)
        )
    }
    if (own.frame.steps_before(champion.trained_until + 1) <= held_out).all():
        choices["that the champion never trained on"] = held_out
    for where, starts in choices.items():
        series, origins = windows_from(own.panel, starts, horizon, MOST_VALIDATION_WINDOWS)
        if len(series):
            windows = ScoredWindows.of(own.panel, series, origins, horizon)
            shift = (own.frame.spans.firsts - theirs.spans.firsts)[series]
            other = replace(windows, panel=theirs.panel(), origins=origins + shift).predict(
                champion.forecaster
            )
            targets = [champion.targets.index(name) for name in challenger.targets]
            sums = windows.sums(windows.predict(challenger.forecaster))
            their_sums = windows.sums(
                ForecastArrays(other.mean[:, :, targets], other.quantiles[:, :, targets])
            )
            rows = round(sums[..., SUMS.index("rows")].sum())
            return decide(loss_of(sums), loss_of(their_sums), f"the {rows:,} validation values {where}")
    return keep_champion(NO_FAIR_ROWS)


def _same_steps(own: SeriesFrame, theirs: SeriesFrame) -> bool:
    alike = own.layout.grid == theirs.layout.grid and own.spans.ids.keys == theirs.spans.ids.keys
    return alike and np.array_equal(own.spans.lasts, theirs.spans.lasts)
