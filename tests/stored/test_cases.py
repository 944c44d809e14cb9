"""Every branch of every release's checkpoints gives the replies that it gave then. See record_cases.py."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leadtime_models
from leadtime_models.data.rows import Inputs
from tests.stored.recording import Recording

RECORDINGS = sorted(Path(__file__).parent.glob("*/cases/*.zip"))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_stored_checkpoint_gives_its_recorded_replies(path):
    recording = Recording.read(path)
    model = leadtime_models.loads(recording.checkpoint)
    saved_again = leadtime_models.loads(leadtime_models.dumps(model))
    assert recording.differences(saved_again) == []
    # Whatever opening it got wrong is saved with it, so one call is enough on the first.
    assert replace(recording, calls=dict([next(iter(recording.calls.items()))])).differences(model) == []


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_stored_networks_keep_their_cap_on_the_logarithm(release):
    """No row takes them that far, so no recording guards it."""
    path = Path(__file__).parent / release / "cases/table-poisson.zip"
    networks = leadtime_models.loads(Recording.read(path).checkpoint).predictor.parts["networks"]
    weights = networks.weights._replace(head=0 * networks.weights.head + 1e6)
    weights = weights._replace(second_bias=0 * weights.second_bias + 1e6)
    numbers = np.zeros((1, networks.expansion.columns.max() + 1), np.float32)
    inputs = Inputs(numbers, np.zeros((1, len(networks.starts)), np.int64))
    assert replace(networks, weights=weights).predict(inputs) == pytest.approx(np.exp(20), rel=1e-6)
