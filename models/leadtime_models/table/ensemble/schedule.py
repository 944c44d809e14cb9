"""How much the ensemble's networks train. An epoch is a run of steps, not a pass over the rows."""

from __future__ import annotations

from leadtime_models.learners.spec import TrainingSpec

_TIMES_IN_A_BATCH = 32


def by_time(spec: TrainingSpec) -> bool:
    """Whether a batch is a run of whole times, which `batch_size` then counts."""
    return spec.loss.trading or any(penalty.by_time for penalty in spec.training.penalties or [])


def batch_size(spec: TrainingSpec, rows: int) -> int:
    if by_time(spec):
        return _TIMES_IN_A_BATCH
    return 1024 if rows > 200_000 else min(256, max(16, rows // 5))


def steps_per_epoch(rows: int) -> int:
    """Often enough to catch the best weights of a small table, and seldom enough that validating is cheap."""
    return min(max(rows // 400, 15), 100)
