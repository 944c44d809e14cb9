"""`Content-Encoding: deflate`, which Triton's client sends. Unlike gzip it has no signature of its own."""

import asyncio
import zlib

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

_PIECE_BYTES = 256 * 2**10


def inflating(receive: Receive) -> Receive:
    """Gives the body unpacked, a small piece at a time, so that the limits see what it stands for."""
    stream = zlib.decompressobj()
    more_arrives = True

    async def inflating_receive() -> Message:
        nonlocal more_arrives
        if packed := stream.unconsumed_tail:
            await asyncio.sleep(0)
        else:
            message = await receive()
            if message["type"] != "http.request":
                return message
            packed, more_arrives = message.get("body", b""), message.get("more_body", False)
        try:
            piece = stream.decompress(packed, _PIECE_BYTES)
        except zlib.error as error:
            raise _damaged(str(error)) from None
        if stream.unused_data:
            raise _damaged("more follows its end")
        more_body = more_arrives or bool(stream.unconsumed_tail)
        if not (more_body or stream.eof):
            raise _damaged("it is cut short")
        return {"type": "http.request", "body": piece, "more_body": more_body}

    return inflating_receive


def _damaged(cause: str) -> HTTPException:
    return HTTPException(
        400, f"The body is not the zlib stream that Content-Encoding: deflate means: {cause}."
    )
