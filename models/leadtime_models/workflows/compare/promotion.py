"""Whether a model just trained should replace the champion."""

from typing import Any

from leadtime_models.data.rows import as_table
from leadtime_models.families import Model
from leadtime_models.report import Comparison
from leadtime_models.table.model import TableModel
from leadtime_models.workflows.compare.series import compare_series
from leadtime_models.workflows.compare.tables import compare_tables, keep_champion
from leadtime_models.workflows.train import Trained


def compare(trained: Trained, champion: Model, table: Any) -> Comparison:
    """Decide `promote: if_better` for a model just trained on `table`."""
    challenger = trained.held_out
    if isinstance(challenger, TableModel) and isinstance(champion, TableModel):
        return compare_tables(challenger, champion, as_table(table))
    if isinstance(challenger, TableModel) or isinstance(champion, TableModel):
        return keep_champion("one is a table model and the other a series model, so they cannot be compared.")
    assert trained.prepared is not None
    return compare_series(challenger, champion, as_table(table), trained.prepared)
