"""What a job's steps work with in the training process."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
from sqlalchemy.orm import Session

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import pinned_state
from leadtime.datasets.store import load_source
from leadtime.db.engine import Database
from leadtime.errors import Unavailable
from leadtime.registry.versions import load_checkpoint
from leadtime.tables.raw import DatasetRef, ReadTable
from leadtime.worker.channel import Channel, Json, Message
from leadtime_models import Model, loads
from leadtime_models.report import Epoch

Result = TypeVar("Result")

_TICK_SECONDS = 0.05  # a round of trees can take less time than telling the worker of it


class JobContext:
    """It is also the steps' Monitor, and lasts from one step of an attempt to the next."""

    def __init__(self, channel: Channel, database: Database, threads: int | None, request: Json) -> None:
        self.threads = threads
        self.model_name: str = request["model"]
        self.dataset_id: str = request["dataset"]
        self._data: Json | None = request.get("data")
        self.kept: Any = None  # for a later call of the same attempt
        self._channel, self._database = channel, database
        self._stage, self._next_tick = "", 0.0

    @cached_property
    def given(self) -> ReadTable:
        """The job's dataset, or for a retraining the model's data."""
        if self._data is None:
            return self.load_dataset(self.dataset_id)
        data, named = self.load_data(self._data["state"]), self._data["named"]
        return ReadTable(
            self.patiently(lambda: data.training_table(named)), data.warnings, data.version.reading
        )

    @property
    def table(self) -> pa.Table:
        return self.given.table

    def load_dataset(self, dataset_id: str) -> ReadTable:
        return self.patiently(lambda: load_source(self._database, DatasetRef(dataset=dataset_id)))

    def load_data(self, pinned: Json) -> ModelData:
        state = self.read(lambda session: pinned_state(session, self.model_name, **pinned))
        return self.patiently(lambda: ModelData.load(self._database, state))

    def read(self, query: Callable[[Session], Result]) -> Result:
        def once() -> Result:
            with self._database.read() as session:
                return query(session)

        return self.patiently(once)

    @staticmethod
    def patiently(read: Callable[[], Result]) -> Result:
        while True:
            with suppress(Unavailable):
                return read()
            time.sleep(0.5)

    def load_version(self, number: int) -> Model:
        return loads(self.read(lambda session: load_checkpoint(session, self.model_name, number)))

    def output(self, message: Message) -> None:
        """Hand the worker something to store, without waiting for the step to end."""
        self._channel.send("output", message)

    def stage(self, name: str, done: int | None = None, total: int | None = None) -> None:
        if name != self._stage or done == total or time.monotonic() >= self._next_tick:
            self._stage, self._next_tick = name, time.monotonic() + _TICK_SECONDS
            self._channel.send("stage", Message({"stage": name, "done": done, "total": total}))

    def epoch(self, epoch: Epoch) -> None:
        self._channel.send("epoch", Message(epoch.model_dump()))


Step = Callable[[JobContext, Json], Message]


def step_name(step: Step) -> str:
    """How a worker names a step to its training process."""
    return f"{step.__module__}.{step.__name__}"
