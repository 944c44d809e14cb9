"""How much the ensemble trains, by the table's size and the spec."""

from __future__ import annotations

from typing import Any

from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.presets import Effort, TableEnsemble


def is_shaped(spec: TrainingSpec) -> bool:
    """Only networks can follow a penalty or a trading loss, and a level would resist either."""
    return bool(spec.training.penalties) or spec.loss.trading


def effort_for(spec: TrainingSpec, rows: int) -> Effort:
    return (
        TableEnsemble.thorough if is_shaped(spec) or rows > TableEnsemble.many_rows else TableEnsemble.quick
    )


def steps_per_epoch(effort: Effort, training_rows: int) -> int:
    fewest, most = effort.steps
    return min(max(training_rows // effort.rows_a_step, fewest), most)


def network_defaults(spec: TrainingSpec, rows: int) -> dict[str, Any]:
    effort = effort_for(spec, rows)
    batch_size = min(effort.batch_rows, max(16, rows // 4))
    if rows > TableEnsemble.many_rows:
        batch_size = TableEnsemble.large_batch_rows
    return {
        "patience": max(3, round(effort.patience_steps / steps_per_epoch(effort, rows * 4 // 5))),
        "batch_size": TableEnsemble.batch_times if spec.by_time else batch_size,
        "learning_rate": effort.learning_rate,
    }
