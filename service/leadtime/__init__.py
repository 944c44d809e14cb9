"""Leadtime: a forecasting service, and its Python client."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leadtime.client import Client, JobError, LeadtimeError, LeadtimeWarning

__all__ = ["Client", "JobError", "LeadtimeError", "LeadtimeWarning"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without pandas.
    if name in __all__:
        from leadtime import client

        return getattr(client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
