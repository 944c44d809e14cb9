"""Run the app under uvicorn, in one process or several, beside its training workers."""

import multiprocessing
import os
import signal
import socket
import threading
from contextlib import closing, nullcontext
from multiprocessing.process import BaseProcess

import structlog
import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from leadtime.allocator import keep_freed_memory
from leadtime.auth.keys import FIRST_KEY_NAME, adopt_environment_key, create_first_key
from leadtime.auth.loopback import is_loopback
from leadtime.database_urls import describe_database
from leadtime.db.engine import Database
from leadtime.db.migrate import migrate
from leadtime.errors import StartupError
from leadtime.limits import default_work_bytes
from leadtime.logs import configure_logging
from leadtime.observability.sharing import shared_metrics
from leadtime.settings import Settings
from leadtime.webhooks.delivery import delivering_webhooks
from leadtime.worker.supervisor import Workers

DRAIN_SECONDS = 20


def run_service(settings: Settings, host: str, port: int, processes: int, workers: int) -> None:
    keep_freed_memory()
    with _bind(host, port) as listener:
        address, port = listener.getsockname()[:2]
        migrate(settings)
        _prepare_keys(settings, address)
        with Workers(settings, workers) if workers else nullcontext(), delivering_webhooks(settings):
            url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
            structlog.get_logger().info("serving", url=url, database=describe_database(settings.url))
            _run_api(listener, processes)


def app_from_environment() -> ASGIApp:
    """Each API process starts here."""
    keep_freed_memory()
    from leadtime.app import create_app

    settings = Settings()
    configure_logging(settings)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=(parent,), daemon=True).start()
    return create_app(settings)


def _run_api(listener: socket.socket, processes: int) -> None:
    config = uvicorn.Config(
        f"{__name__}:{app_from_environment.__name__}",
        factory=True,
        workers=processes,
        lifespan="on",
        http="leadtime.http.connections:BoundedConnection",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,  # the keyless loopback check must see the real peer
        timeout_keep_alive=75,  # longer than a load balancer's usual 60 s, so that it closes first
        timeout_graceful_shutdown=DRAIN_SECONDS,
        # Long enough for a large JSON body, whose parsing holds the GIL. No longer, since the supervisor
        # waits it out, deaf to signals, for a process that dies as it is asked.
        timeout_worker_healthcheck=20,
    )
    if processes == 1:
        uvicorn.Server(config).run([listener])
    else:
        if not os.environ.get("LEADTIME_MAX_WORK_BYTES"):
            os.environ["LEADTIME_MAX_WORK_BYTES"] = str(default_work_bytes(processes))
        with shared_metrics():
            Multiprocess(config, [listener]).run()


def _bind(host: str, port: int) -> socket.socket:
    """Take the port before anything else is started. uvicorn listens on it once the app is ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise StartupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def _prepare_keys(settings: Settings, address: str) -> None:
    with closing(Database(settings)) as database:
        if settings.admin_key:
            adopt_environment_key(database, settings.admin_key.get_secret_value())
        elif not is_loopback(address) and (key := create_first_key(database)):
            print(
                f"Other machines can reach this address, so every call needs a key. Here is the first, an "
                f"admin key named {FIRST_KEY_NAME!r}. It is not shown again.\n\n    {key}\n",
                flush=True,
            )


def _stop_with(parent: BaseProcess) -> None:
    """Otherwise a killed supervisor would leave processes behind that hold the port."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)
