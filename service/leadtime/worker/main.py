"""Where a worker process starts. Its supervisor writes one line of orders, and closes the pipe to stop it."""

import os
import signal
import sys
import threading

import orjson
import structlog

from leadtime.errors import Problem
from leadtime.logs import configure_logging
from leadtime.settings import Settings
from leadtime.worker.trainer import Trainer


def main() -> int:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread, since the signal may arrive while this one holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    orders = orjson.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_stop_with_supervisor, args=[stopping], daemon=True).start()
    settings = Settings(**orders["settings"])
    configure_logging(settings)
    trainer = Trainer(settings)  # first, so that torch loads while DBOS does
    from leadtime.worker.attempt import Stopping
    from leadtime.worker.process import WorkerProcess

    try:
        WorkerProcess(settings, orders["id"], trainer, stopping).run(orders["replaces"])
    except Stopping:
        return 0
    except Exception as error:
        structlog.get_logger().error(
            "worker failed", cause=str(error), exc_info=not isinstance(error, Problem)
        )
        return 1
    finally:
        trainer.close()
    return 0


def _stop_with_supervisor(stopping: threading.Event) -> None:
    sys.stdin.buffer.read()
    stopping.set()


if __name__ == "__main__":
    os._exit(main())  # DBOS's threads may be waiting for a database that is away
