"""How large a compressed Arrow message is once unpacked. Arrow itself allocates first and has no cap.

The header is that of the Arrow format's Message.fbs and File.fbs: FlatBuffers tables, and a body in which
each compressed buffer starts with its unpacked length.
"""

from collections.abc import Iterator
from struct import unpack_from

import pyarrow as pa

_FOOTER_BLOCKS = (2, 3)  # dictionaries, record batches
_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_BUFFERS = 2
_BATCH_COMPRESSION = 3


def file_messages(data: bytes) -> Iterator[pa.ipc.Message]:
    """The messages that a file's footer lists. A file ends with the footer, its length and a signature."""
    (length,) = unpack_from("<I", data, len(data) - 10)
    footer = memoryview(data)[-10 - length : -10]
    for number in _FOOTER_BLOCKS:
        if blocks := _member(footer, _follow(footer, 0), number):
            for place in range(unpack_from("<I", footer, blocks)[0]):
                (start,) = unpack_from("<Q", footer, blocks + 4 + 24 * place)
                yield pa.ipc.read_message(pa.py_buffer(memoryview(data)[start:]))


def unpacked_size(message: pa.ipc.Message) -> int:
    """0 for a message that is not compressed."""
    if message.type not in ("record batch", "dictionary"):
        return 0
    metadata = memoryview(message.metadata)
    batch = _member(metadata, _follow(metadata, 0), _MESSAGE_HEADER)
    if batch and message.type == "dictionary":
        batch = _member(metadata, batch, _DICTIONARY_DATA)
    if not batch or not _member(metadata, batch, _BATCH_COMPRESSION):
        return 0
    if not (buffers := _member(metadata, batch, _BATCH_BUFFERS)):
        return 0
    (count,) = unpack_from("<I", metadata, buffers)
    spans = (unpack_from("<QQ", metadata, buffers + 4 + 16 * place) for place in range(count))
    return sum(max(unpack_from("<q", message.body, start)[0], 0) for start, length in spans if length)


def _follow(metadata: memoryview, at: int) -> int:
    return at + int(unpack_from("<I", metadata, at)[0])


def _member(metadata: memoryview, table: int, number: int) -> int | None:
    """Where the table or vector in a table's field is, if it is set."""
    fields = table - unpack_from("<i", metadata, table)[0]
    slot = 4 + 2 * number
    if slot >= unpack_from("<H", metadata, fields)[0]:
        return None
    offset = unpack_from("<H", metadata, fields + slot)[0]
    return _follow(metadata, table + offset) if offset else None
