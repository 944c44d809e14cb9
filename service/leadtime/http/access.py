"""Who may call a route. Every route needs an `admin` key unless its endpoint is marked here.

@router.post("/v1/models/{name}/predict")
@open_to_predict_keys
async def predict(...): ...
"""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

Access = Literal["public", "predict", "admin"]
Endpoint = TypeVar("Endpoint")

_MARK = "leadtime_access"


def open_to_predict_keys(endpoint: Endpoint) -> Endpoint:
    """Mark a function, or an ASGI object that is a route's endpoint."""
    setattr(endpoint, _MARK, "predict")
    return endpoint


def open_to_everyone(endpoint: Endpoint) -> Endpoint:
    """For health checks and static pages, which hold none of the user's data."""
    setattr(endpoint, _MARK, "public")
    return endpoint


def is_admin(scope: Mapping[str, Any]) -> bool:
    """For a `predict` route's admin-only options. While there are no keys, every caller is an admin."""
    return bool(scope.get("is_admin", True))


def access_of(endpoint: object) -> Access:
    return getattr(endpoint, _MARK, "admin")
