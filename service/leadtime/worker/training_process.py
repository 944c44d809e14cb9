"""The training process: it computes what its worker asks for, and never writes to the database."""

from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

import structlog

import leadtime_models
from leadtime.allocator import keep_freed_memory, return_freed_memory
from leadtime.db.engine import Database
from leadtime.errors import NotFound, Problem
from leadtime.logs import configure_logging
from leadtime.settings import Settings
from leadtime.worker.channel import Channel, Json, Message
from leadtime.worker.context import JobContext, step_name
from leadtime.worker.tasks import TASKS
from leadtime_models.errors import CheckpointError, InputError, TrainingError

INTERNAL_ERROR = (
    "internal_error",
    "The job hit a fault. The worker's log has the cause, under the job's id.",
)

STEPS = {step_name(step): step for task in TASKS.values() for step in (*task.steps, task.part) if step}

log = structlog.get_logger()


def preload() -> None:
    """Import what training needs. Nothing is run: threads and CUDA do not survive a fork."""
    models = [module.name for module in walk_packages(leadtime_models.__path__, "leadtime_models.")]
    for module in ("pandas", *models):
        with suppress(ImportError):  # the job that needs it will say so
            import_module(module)


def serve(channel: Channel) -> None:
    """Answer calls until the channel closes."""
    settings = Settings.model_validate_json(channel.receive()[1].data["json"])
    configure_logging(settings)
    keep_freed_memory()
    database = Database(settings)
    context: JobContext | None = None
    while True:
        topic, message = channel.receive()
        if topic == "release_memory":
            context = None
            return_freed_memory()
            continue
        context = context or JobContext(channel, database, settings.train_threads, message.data)
        with structlog.contextvars.bound_contextvars(**message.data["log"]):
            channel.send(*_answer(context, message.data))


def _answer(context: JobContext, request: Json) -> tuple[str, Message]:
    try:
        return "result", STEPS[request["step"]](context, request["arguments"])
    except TrainingError as error:
        code, message = error.code, str(error)
    except (InputError, Problem, CheckpointError) as error:
        code, message = describe_refusal(error)
    except ConnectionError:
        raise  # the worker is gone
    except Exception as error:
        if _is_out_of_memory(error):
            return "out_of_memory", Message()
        log.exception("job hit a fault")
        code, message = INTERNAL_ERROR
    return "failure", Message({"code": code, "message": message})


def describe_refusal(error: Exception) -> tuple[str, str]:
    """A job's error code and message, for what its user can mend."""
    return "version_unavailable" if isinstance(error, NotFound | CheckpointError) else "invalid_input", str(
        error
    )


def _is_out_of_memory(error: Exception) -> bool:
    # torch and LightGBM say so only in words.
    signs = ("can't allocate memory", "out of memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
