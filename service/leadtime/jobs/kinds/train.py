"""Train one version."""

from leadtime.http.examples import TRAIN_TABLE
from leadtime.jobs.attempt import Attempt
from leadtime.jobs.kind import JobKind, JobRequest
from leadtime.jobs.publishing import train_and_publish


class TrainRequest(JobRequest):
    """Train the model's next version in the background. With `horizon` it is a series model."""


def run(attempt: Attempt) -> None:
    train_and_publish(attempt, attempt.job.arguments["spec"])


KIND = JobKind("train", "Train a version", TrainRequest, TRAIN_TABLE, run)
