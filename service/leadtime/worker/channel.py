"""Messages between a worker and its training process: JSON, with raw bytes beside it."""

import os
import socket
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, Self

import orjson

Json = dict[str, Any]


@dataclass(frozen=True)
class Message:
    data: Json = field(default_factory=dict)
    blob: bytes = b""


class Channel:
    """Raises EOFError or OSError once the other end is gone."""

    def __init__(self, descriptor: int) -> None:
        # Only its framing of bytes is used: `send` and `recv` would pickle.
        self._connection: Connection[Any, Any] = Connection(descriptor)

    @classmethod
    def offer(cls, control: socket.socket) -> Self:
        """Open a channel, and pass its far end to whoever reads `control`."""
        near, far = socket.socketpair()
        with near, far:
            socket.send_fds(control, [b"+"], [far.fileno()])
            return cls(os.dup(near.fileno()))

    def send(self, topic: str, message: Message) -> None:
        self._connection.send_bytes(orjson.dumps([topic, message.data], option=orjson.OPT_SERIALIZE_NUMPY))
        self._connection.send_bytes(message.blob)

    def has_message(self, timeout: float) -> bool:
        return self._connection.poll(timeout)

    def receive(self) -> tuple[str, Message]:
        topic, data = orjson.loads(self._connection.recv_bytes())
        return topic, Message(data, self._connection.recv_bytes())

    def close(self) -> None:
        self._connection.close()
