"""Gives each request its claim on the process's budget, and charges it for its body and its reply."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leadtime.budget import CLAIM, UNCOUNTED_BYTES, Budget, Claim
from leadtime.errors import Problem

HUNG_UP = "leadtime.hung_up"  # in the scope's state: a function that says whether the caller has gone


class Budgeting:
    def __init__(self, app: ASGIApp, budget: Budget) -> None:
        self._app = app
        self._budget = budget

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        claim = Claim(self._budget, scope.get("state", {}).get(HUNG_UP, bool))
        CLAIM.set(claim)  # each request has its own task, and so its own context

        async def charged_receive() -> Message:
            # As it arrives, so that a length which is only declared holds nothing.
            message = await receive()
            try:
                await claim.reserve_when_free(len(message.get("body", b"")), "The body")
            except Problem as refusal:  # FastAPI would turn any other error here into a 400
                retry = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else None
                raise HTTPException(refusal.status, refusal.detail, retry) from None
            return message

        async def charged_send(message: Message) -> None:
            body = message.get("body", b"")
            if len(body) <= UNCOUNTED_BYTES:
                return await send(message)
            more_follows = message.get("more_body", False)
            if not more_follows:
                claim.keep(len(body))
            # The server would take it whole and at once, and hold it uncounted for a caller who never reads.
            for start in range(0, len(body), UNCOUNTED_BYTES):
                stop = start + UNCOUNTED_BYTES
                await send(
                    {**message, "body": body[start:stop], "more_body": more_follows or stop < len(body)}
                )
            return None

        try:
            return await self._app(scope, charged_receive, charged_send)
        finally:
            claim.is_open = False
            claim.keep(0)
