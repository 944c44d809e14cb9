"""Trains one version."""

from leadtime.worker.attempt import Attempt
from leadtime.worker.publishing import fit, judge, train_and_publish
from leadtime.worker.task import Task


def run(attempt: Attempt) -> None:
    train_and_publish(attempt, attempt.job.arguments["spec"])


TASK = Task(run, (fit, judge))
