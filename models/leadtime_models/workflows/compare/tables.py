"""Whether a new model should replace the champion. Both are judged on rows that neither trained on."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa

from leadtime_models.data.splits import split_times
from leadtime_models.errors import InputError, listing
from leadtime_models.report import Comparison
from leadtime_models.table.model import TableModel
from leadtime_models.table.provenance import clock_of

NO_FAIR_ROWS = (
    "it trained on these validation rows and none is later than its data, so no fair comparison exists. "
    "Add newer rows, or promote by hand."
)


def decide(challenger: float, champion: float, where: str) -> Comparison:
    """From both losses on the rows that `where` describes. A tie keeps the champion."""
    promote = math.isfinite(challenger) and not challenger >= champion - 1e-9 * abs(champion)
    outcome = "The new version is better" if promote else "The champion is kept"
    scores = f"the new version's loss is {challenger:.4g} and the champion's {champion:.4g}"
    reason = f"{outcome}: on {where}, {scores}."
    return Comparison(promote=promote, reason=reason, challenger=challenger, champion=champion)


def keep_champion(because: str) -> Comparison:
    return Comparison(promote=False, reason=f"The champion is kept: {because}")


def compare_tables(challenger: TableModel, champion: TableModel, table: pa.Table) -> Comparison:
    """`challenger` has the weights that never trained on the validation rows. Its loss judges both."""
    if not set(challenger.targets) <= set(champion.targets):
        return keep_champion(f"it predicts {listing(champion.targets)}, so the two cannot be compared.")
    if challenger.spec.loss.trading != champion.spec.loss.trading:
        return keep_champion("only one of the two outputs positions, so they cannot be compared.")
    rows, examples, _ = challenger.read(table, challenger.spec)
    try:
        as_champion_saw, _, _ = champion.read(table, champion.spec_for(table))
    except InputError as error:
        return keep_champion(f"it cannot be scored on this table. {error.message}")
    split = split_times(rows.keys, challenger.spec.validation, rows.roles.time_type)
    held_out, past = rows.keys >= split.validation_start, champion.provenance
    later = held_out & (rows.keys > past.data_end) & (past.clock == clock_of(rows.roles.times))
    for chosen, where in (
        (later, "validation rows later than all of the champion's data"),
        (held_out, "validation rows"),
    ):
        if chosen.any() and not past.trained_on(
            as_champion_saw, np.isin(as_champion_saw.order, rows.order[chosen])
        ):
            fair = examples[np.flatnonzero(chosen)]
            scorer, columns = (
                challenger.scorer(fair),
                [champion.targets.index(name) for name in challenger.targets],
            )
            own, other = (
                challenger.predict_inputs(fair.inputs),
                champion.predict(table.take(rows.order[chosen])).values[:, columns],
            )
            return decide(scorer.loss(own), scorer.loss(other), f"the {len(fair):,} {where}")
    return keep_champion(NO_FAIR_ROWS)
