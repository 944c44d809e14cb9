"""Every branch of every release's checkpoints gives the replies that it gave then. See record_cases.py."""

from pathlib import Path

import pytest

import leadtime_models
from tests.stored.recording import Recording

RECORDINGS = sorted(Path(__file__).parent.glob("*/cases/*.zip"))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_stored_checkpoint_gives_its_recorded_replies(path):
    recording = Recording.read(path)
    model = leadtime_models.loads(recording.checkpoint)
    saved_again = leadtime_models.loads(leadtime_models.dumps(model))
    assert recording.differences(model) == []
    assert recording.differences(saved_again) == []
