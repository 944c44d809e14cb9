"""Scoring a challenger and the champion on the same rows, by the challenger's loss."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa

from leadtime_models.errors import InputError, listing
from leadtime_models.families import Model
from leadtime_models.metrics.scorecard import Scorecard
from leadtime_models.metrics.skill import Contest
from leadtime_models.presets import SkillTest
from leadtime_models.series.blend.forecaster import ForecastArrays
from leadtime_models.series.data.splitting import MOST_VALIDATION_WINDOWS
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.scores.evaluating import lay_over, windows_after
from leadtime_models.series.scores.levels import reconciled_for
from leadtime_models.series.scores.windows import SCALED_PINBALL, ScoredWindows
from leadtime_models.table.model import TableModel


def check_comparable(challenger: Model, champion: Model) -> None:
    """Raises InputError, which says why the champion cannot be scored beside the challenger."""
    if type(challenger) is not type(champion):
        raise InputError("one is a table model and the other a series model, so they cannot be compared.")
    if not set(challenger.targets) <= set(champion.targets):
        raise InputError(f"it predicts {listing(champion.targets)}, so the two cannot be compared.")
    if challenger.spec.loss.trading != champion.spec.loss.trading:
        raise InputError("only one of the two outputs positions, so they cannot be compared.")
    if isinstance(challenger, SeriesModel) and isinstance(champion, SeriesModel):
        own, theirs = challenger.layout, champion.layout
        if own.grid != theirs.grid or own.id_columns != theirs.id_columns:
            raise InputError(
                "it has other series columns or another frequency, so the two cannot be compared."
            )


def contest_from(challenger: Model, champion: Model, table: pa.Table, start: int) -> Contest | None:
    """On the rows from the time key `start` on. None if there is nothing to score."""
    targets = [champion.targets.index(name) for name in challenger.targets]
    if isinstance(challenger, TableModel):
        assert isinstance(champion, TableModel)
        rows, examples, _ = challenger.read(table, challenger.spec)
        first = int(np.searchsorted(rows.keys, start))
        later, theirs = examples[first:], champion.predict(table.take(rows.order[first:])).values
        return challenger.scorer(later).contest(challenger.predict_inputs(later.inputs), theirs[:, targets])
    assert isinstance(champion, SeriesModel)
    return _series_contest(challenger, champion, table, start, targets)


def _series_contest(
    challenger: SeriesModel, champion: SeriesModel, table: pa.Table, start: int, targets: list[int]
) -> Contest | None:
    """Both forecast from the same origins, each from its own view of the table."""
    own, theirs = (lay_over(model, table)[0] for model in (challenger, champion))
    if own.spans.ids.keys != theirs.spans.ids.keys or not np.array_equal(own.spans.lasts, theirs.spans.lasts):
        raise InputError("It reads other series or other steps from the rows.")
    horizon, panel = min(challenger.layout.horizon, champion.layout.horizon), theirs.panel()
    windows = windows_after(own, own.steps_before(start), horizon, most=MOST_VALIDATION_WINDOWS)
    if not len(windows.series):
        return None

    def in_theirs(chunk: ScoredWindows) -> ScoredWindows:
        origins = chunk.origins + (own.spans.firsts - theirs.spans.firsts)[chunk.series]
        return replace(chunk, panel=panel, origins=origins)

    new, old = reconciled_for(challenger, own, windows), reconciled_for(champion, theirs, in_theirs(windows))

    def scorecard(chunk: ScoredWindows) -> Scorecard:
        other = in_theirs(chunk).predict(old)
        rival = ForecastArrays(other.mean[:, :, targets], other.quantiles[:, :, targets])
        return chunk.scorecard(chunk.predict(new), {"champion": rival})

    contest = reduce(add, map(scorecard, windows.chunks())).contest("champion", SCALED_PINBALL)
    return replace(contest, least_gain=SkillTest.least_gain)
