"""Structured logs: readable on a terminal, one JSON object a line anywhere else."""

import logging
import sys
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from leadtime.settings import Settings

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)

# At `info` these narrate their own start-up, and at `debug` SQLAlchemy's would hold users' rows.
_TALKATIVE_LIBRARIES = ("alembic", "dbos", "httpx", "python_multipart", "sqlalchemy")


def configure_logging(settings: Settings) -> None:
    """Send this process's logs, libraries' included, to standard error in one format."""
    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        _add_request_id,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    structlog.configure(
        processors=[*context, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level.upper()),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=context,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                *_renderers(settings.log_format),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=settings.log_level.upper(), force=True)
    logging.captureWarnings(True)
    for library in _TALKATIVE_LIBRARIES:
        logging.getLogger(library).setLevel(max(logging.WARNING, logging.getLogger().level))


def _add_request_id(_logger: WrappedLogger, _level: str, event: EventDict) -> EventDict:
    if request_id := REQUEST_ID.get():
        event.setdefault("request_id", request_id)
    return event


def _renderers(log_format: str) -> list[Processor]:
    on_terminal = sys.stderr.isatty()
    if log_format == "json" or (log_format == "auto" and not on_terminal):
        return [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    # Quoted values keep users' line breaks from forging a line. Rich tracebacks would show local
    # variables, and with them keys and passwords.
    console = structlog.dev.ConsoleRenderer(
        colors=on_terminal, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
    )
    return [console]
