"""The Python client: DataFrames in and out. Each feature's methods are in a file of their own."""

from leadtime.client.forecasts import Forecasts
from leadtime.client.operations import Operations
from leadtime.client.planning import Planning
from leadtime.client.predictions import Predictions
from leadtime.client.training import Training


class Client(Planning, Training, Operations, Forecasts, Predictions):
    """A connection to a Leadtime service. `url` and `key` default to LEADTIME_URL and LEADTIME_API_KEY.

    A table is a DataFrame, a file's path, what `upload` returned, a dataset's id, {"dataset": ID}, or
    {"source": NAME, "query": SQL}.
    A `version` is a number, an alias or "latest". Warnings in replies become `LeadtimeWarning`s.
    """
