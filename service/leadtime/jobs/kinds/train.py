"""Train one version."""

from leadtime.http.examples import TRAIN_TABLE
from leadtime.jobs.kind import JobKind, JobRequest


class TrainRequest(JobRequest):
    """Train the model's next version in the background. With `horizon` it is a series model."""


KIND = JobKind("train", "Train a version", TrainRequest, TRAIN_TABLE)
