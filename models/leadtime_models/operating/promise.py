"""What a version's validation promised. An issued forecast keeps this, as it outlives the version."""

import numpy as np
from pydantic import BaseModel

from leadtime_models.report import Report

NORMAL_SPREAD = float(np.sqrt(np.pi / 2))  # a normal error's standard deviation, over its mean size
_FEWEST_PAIRS = 50


class Promise(BaseModel):
    mae: float
    rmse: float
    wape: float
    rows: int
    times: int
    correlation: float  # of the errors of different series at one time

    @classmethod
    def of(cls, report: Report) -> "Promise | None":
        """None where the loss is not an error's size, as for positions."""
        metrics, sample = report.metrics["validation"], report.validation_sample
        if not (metrics.get("mae") and metrics.get("rmse") and sample):
            return None
        errors = np.array([point.predicted - point.actual for point in sample])
        errors = np.clip(errors / (np.abs(errors).mean() or 1), -4, 4)
        times = np.unique([str(point.time) for point in sample], return_inverse=True)[1]
        counts = np.bincount(times)
        pairs = (counts * (counts - 1)).sum()
        products = (np.bincount(times, errors) ** 2).sum() - (errors**2).sum()
        is_measured = pairs >= _FEWEST_PAIRS and errors.any()
        return cls(
            mae=metrics["mae"],
            rmse=metrics["rmse"],
            wape=metrics.get("wape") or 0.0,
            rows=metrics.get("rows") or len(sample),
            times=len(counts),
            correlation=np.clip(products / pairs / (errors**2).mean(), 0, 1) if is_measured else 0.5,
        )
