"""Series versions that a release stored explain their forecasts too."""

from pathlib import Path

import pytest

import leadtime_models
from tests.stored.recording import Recording

CASES = (
    "covariates",
    "slow-effects",
    "edge-two-targets",
    "edge-sparse",
    "too-short",
    "opening-hours",
    "steps",
)


@pytest.mark.parametrize("case", CASES)
def test_a_stored_version_has_parts_that_leave_little_unexplained(case):
    recording = Recording.read(Path(__file__).parent / f"0.1.0/cases/series-{case}.zip")
    model = leadtime_models.loads(recording.checkpoint)
    arguments = next(arguments for method, arguments in recording.calls.values() if method == "forecast")
    made = model.forecast(**arguments, explain=True).table.to_pandas()
    for target in model.targets:
        parts = made.filter(like=f"{target}:")
        assert parts.sum(axis=1, skipna=False).to_numpy() == pytest.approx(made[target], abs=1e-6)
        assert parts[f"{target}:other"].abs().mean() <= 0.1 * made[target].abs().mean()
