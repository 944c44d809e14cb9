"""uvicorn's HTTP/1.1 protocol, with the bounds that it leaves to a proxy: on a request's head, on a caller
who stalls, and on the number of connections."""

import asyncio
import resource
from functools import cache
from typing import Any, cast

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from leadtime.http.budgeting import HUNG_UP
from leadtime.http.problems import problem_response

LARGEST_HEAD_BYTES = 64 * 2**10
STALL_SECONDS = 45.0
MOST_CONNECTIONS = 2000
_LEAST_PROGRESS_BYTES = 4096  # a body that trickles slower than this in STALL_SECONDS has stalled too
_MOST_PIPELINED = 64
_LOOKS = 9  # in STALL_SECONDS
_LONGEST_HELD_BYTES = 4096


@cache
def connection_limit() -> int:
    """Half of the descriptors, since an upload may take a file too. Asks the system for more of them."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = 2 * MOST_CONNECTIONS if hard == resource.RLIM_INFINITY else min(2 * MOST_CONNECTIONS, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed // 2


class _JoinedWrites:
    """uvicorn writes a reply's head and body apart. The second packet is a tenth of a prediction's cost."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        held, self._held = self._held, b""
        if held or len(data) > _LONGEST_HELD_BYTES:
            self._transport.writelines([held, data])
        else:
            self._held = data
            self._loop.call_soon(self.flush)

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self._transport.is_closing():
            self._transport.write(held)

    def close(self) -> None:
        self.flush()
        self._transport.close()


class BoundedConnection(HttpToolsProtocol):
    _head_bytes = 0  # trailers and chunk extensions count too
    _body_bytes = 0
    _unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {**self.app_state, HUNG_UP: transport.is_closing}
        self._writes = _JoinedWrites(transport, self.loop)
        self._progressed = self.loop.time()
        self._timer = self.loop.call_later(STALL_SECONDS / _LOOKS, self._look)
        if len(self.connections) > connection_limit():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > LARGEST_HEAD_BYTES:
            self._drop(431, f"The request's line and headers are over {LARGEST_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MOST_PIPELINED:
            raise OverflowError("too many pipelined requests")  # the parser stops, and uvicorn closes
        self._head_bytes, self._progressed = 0, self.loop.time()
        super().on_headers_complete()
        if self.cycle is not None:
            self.cycle.transport = cast(asyncio.Transport, self._writes)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        # The rest of a refused body is thrown away, and buys no time.
        if self._body_bytes >= _LEAST_PROGRESS_BYTES and not self.cycle.response_complete:
            self._body_bytes, self._progressed = 0, self.loop.time()
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if not self.pipeline:
            self.flow.resume_reading()  # only a reader learns that the caller has hung up

    def on_response_complete(self) -> None:
        self._writes.flush()
        self._progressed = self.loop.time()
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._progressed = self.loop.time()
        super().resume_writing()

    def _waits_for_caller(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_complete or self.transport.get_write_buffer_size():
            return True
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)

    def _look(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if not self._waits_for_caller() or unsent != self._unsent_bytes:
            self._progressed, self._unsent_bytes = now, unsent
        is_kept_alive = self.timeout_keep_alive_task is not None and not unsent  # uvicorn ends those
        if now - self._progressed > STALL_SECONDS and not is_kept_alive:
            self._drop(408, f"The request made no progress for {STALL_SECONDS:.0f} seconds.")
        else:
            self._timer = self.loop.call_later(STALL_SECONDS / _LOOKS, self._look)

    def _make_room(self) -> None:
        """Drop the caller who has kept the service waiting longest: this one, if all others are at work."""
        connections = cast(set[BoundedConnection], self.connections)
        longest = min(filter(BoundedConnection._waits_for_caller, connections), key=lambda it: it._progressed)
        connections.discard(longest)
        longest._drop(503, "The service has too many connections. Try again shortly.")

    def _drop(self, status: int, reason: str) -> None:
        cycle = self.cycle
        is_replying = cycle is not None and cycle.response_started and not cycle.response_complete
        if not (is_replying or self.transport.is_closing() or self.transport.get_write_buffer_size()):
            reply = problem_response(HTTPException(status, reason, {"Connection": "close"}))
            headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
            self.transport.write(b"%b%b\r\n%b" % (STATUS_LINE[status], headers, bytes(reply.body)))
            self.transport.close()
        if cycle is not None:
            cycle.disconnected = True
        if self.transport.get_write_buffer_size() or not self.transport.is_closing():
            self.transport.abort()  # `close` waits for a caller who may never read
