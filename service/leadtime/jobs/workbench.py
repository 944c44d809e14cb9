"""The training process: it computes what its worker asks for, and never writes to the database."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pkgutil import walk_packages
from typing import Any, TypeVar

import pyarrow as pa
import structlog
from sqlalchemy.orm import Session

import leadtime_models
from leadtime.datasets.store import load_table
from leadtime.db.engine import Database
from leadtime.errors import NotFound, Unavailable
from leadtime.jobs.channel import Channel, Json, Message
from leadtime.observability.logs import configure_logging
from leadtime.registry.versions import load_checkpoint
from leadtime.settings import Settings
from leadtime_models import Model, loads
from leadtime_models.errors import CheckpointError, InputError, TrainingError
from leadtime_models.report import Epoch

Result = TypeVar("Result")

INTERNAL_ERROR = (
    "internal_error",
    "The job hit a fault. The worker's log has the cause, under the job's id.",
)

log = structlog.get_logger()


class Workbench:
    """What a job's functions work with. It is also their Monitor. It lasts from one call to the next."""

    def __init__(self, channel: Channel, database: Database, threads: int | None, request: Json) -> None:
        self.threads = threads
        self.model_name: str = request["model"]
        self.dataset_id: str = request["dataset"]
        self.kept: Any = None  # for a later call of the same attempt
        self._channel, self._database = channel, database

    @cached_property
    def table(self) -> pa.Table:
        return _patiently(lambda: load_table(self._database, self.dataset_id))

    def read(self, query: Callable[[Session], Result]) -> Result:
        def once() -> Result:
            with self._database.read() as session:
                return query(session)

        return _patiently(once)

    def load_version(self, number: int) -> Model:
        return loads(self.read(lambda session: load_checkpoint(session, self.model_name, number)))

    def stage(self, name: str, done: int | None = None, total: int | None = None) -> None:
        self._channel.send("stage", Message({"stage": name, "done": done, "total": total}))

    def epoch(self, epoch: Epoch) -> None:
        self._channel.send("epoch", Message(epoch.model_dump()))


def preload() -> None:
    """Import what training needs. Nothing is run: threads and CUDA do not survive a fork."""
    models = [module.name for module in walk_packages(leadtime_models.__path__, "leadtime_models.")]
    for module in ("pandas", "leadtime.jobs.kinds", *models):
        with suppress(ImportError):  # the job that needs it will say so
            import_module(module)


def serve(channel: Channel) -> None:
    """Answer calls until the channel closes."""
    settings = Settings.model_validate_json(channel.receive()[1].data["json"])
    configure_logging(settings)
    database = Database(settings)
    bench: Workbench | None = None
    while True:
        topic, message = channel.receive()
        if topic == "tidy":
            bench = None
            gc.collect()
            pa.default_memory_pool().release_unused()
            continue
        bench = bench or Workbench(channel, database, settings.train_threads, message.data)
        with structlog.contextvars.bound_contextvars(**message.data["log"]):
            channel.send(*_answer(bench, message.data))


def _answer(bench: Workbench, request: Json) -> tuple[str, Message]:
    module, name = request["function"].split(":")
    try:
        return "result", getattr(import_module(module), name)(bench, request["arguments"])
    except TrainingError as error:
        code, message = error.code, str(error)
    except InputError as error:
        code, message = "invalid_input", str(error)
    except (NotFound, CheckpointError) as error:
        code, message = "version_unavailable", str(error)
    except ConnectionError:
        raise  # the worker is gone
    except Exception as error:
        if _is_out_of_memory(error):
            return "out_of_memory", Message()
        log.exception("job hit a fault")
        code, message = INTERNAL_ERROR
    return "failure", Message({"code": code, "message": message})


def _is_out_of_memory(error: Exception) -> bool:
    # torch and LightGBM say so only in words.
    signs = ("can't allocate memory", "out of memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def _patiently(read: Callable[[], Result]) -> Result:
    while True:
        with suppress(Unavailable):
            return read()
        time.sleep(0.5)
