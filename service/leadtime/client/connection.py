"""What every feature of the client builds on."""

from __future__ import annotations

import os
from typing import Self
from urllib.parse import quote

from leadtime.client.transport import Transport

DEFAULT_URL = "http://127.0.0.1:8000"
CHAMPION = "champion"
Ref = int | str


def segment(value: Ref) -> str:
    # A dot is escaped too: httpx would resolve ".." against the rest of the path.
    return quote(str(value), safe="").replace(".", "%2E")


def model_path(model: str, version: Ref | None = None) -> str:
    return f"/v1/models/{segment(model)}" + ("" if version is None else f"/versions/{segment(version)}")


class Connection:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 600,
        retries: int = 5,
        progress: bool = True,
    ) -> None:
        url = url or os.environ.get("LEADTIME_URL", DEFAULT_URL)
        self._api = Transport(url, key or os.environ.get("LEADTIME_API_KEY"), timeout, retries)
        self._progress = progress

    def close(self) -> None:
        self._api.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
