"""HTTP with the service's errors raised, and retries where a repeat does no harm."""

import random
import time
from collections.abc import Iterator
from typing import Any

import httpx

from leadtime.client.errors import LeadtimeError

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 30.0


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A proxy from the environment cannot reach this machine's loopback.
        direct = dict.fromkeys(["all://127.0.0.1", "all://localhost", "all://[::1]"])
        self.http = httpx.Client(base_url=url, headers=headers, timeout=timeout, mounts=direct)
        self.retries = retries

    def send(self, method: str, path: str, *, repeatable: bool = True, **request: Any) -> httpx.Response:
        """A 503 or a broken connection can follow a commit, so only a `repeatable` request is resent then."""
        attempt = 0
        while True:
            may_retry = attempt < self.retries
            pause = FIRST_PAUSE_SECONDS * 2**attempt
            try:
                response = self.http.request(method, path, **request)
            except httpx.TransportError as error:
                never_sent = isinstance(error, httpx.ConnectError)
                if not (may_retry and (repeatable or never_sent)):
                    address = self.http.base_url.netloc.decode()
                    raise LeadtimeError(f"No reply from Leadtime at {address}: {error}") from error
            else:
                if response.is_success:
                    return response
                if not (may_retry and response.status_code in ((429, 503) if repeatable else (429,))):
                    raise _refusal(response)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            time.sleep(min(pause, LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.25))
            attempt += 1

    def json(self, method: str, path: str, **request: Any) -> Any:
        return self.send(method, path, **request).json()

    def items(self, path: str, limit: int | None = None, **filters: str | None) -> Iterator[Any]:
        """A list's items, page after page."""
        query = {name: value for name, value in filters.items() if value is not None}
        while limit is None or limit > 0:
            page = self.json("GET", path, params={**query, "limit": min(limit or 200, 200)})
            yield from page["items"]
            if not page.get("next"):
                return
            query["cursor"] = page["next"]
            limit = limit and limit - len(page["items"])


def _refusal(response: httpx.Response) -> LeadtimeError:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = response.json()
        return LeadtimeError(problem["detail"], response.status_code, problem.get("errors") or ())
    return LeadtimeError(f"{response.status_code} {response.reason_phrase}", response.status_code)
