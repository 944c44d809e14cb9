"""Callers who stall, against a server with few descriptors and a second's patience."""

import socket
import sys
import zlib
from contextlib import ExitStack, suppress

import pytest

from tests.support.processes import Service
from tests.support.sales import ROWS
from tests.support.waiting import wait_until

DESCRIPTORS = 256
SERVE = """
import resource, sys
import leadtime.http.connections as connections
from leadtime.cli import main
resource.setrlimit(resource.RLIMIT_NOFILE, (%d, %d))
connections.STALL_SECONDS = %f
main()
"""
UPLOAD = b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\n"


def serve(folder, stall_seconds):
    command = [sys.executable, "-c", SERVE % (DESCRIPTORS, DESCRIPTORS, stall_seconds), "serve"]
    service = Service(folder, f"sqlite:///{folder}/leadtime.db", "--workers", "0", command=command)
    try:
        yield service.wait_until_ready()
    finally:
        service.kill()


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("impatient"), 2)


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("patient"), 3600)


def connect(service, sent=b""):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=120)
    connection.sendall(sent)
    return connection


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionError):
        while piece := connection.recv(2**20):
            received += piece
    return bytes(received)


def work_bytes(service):
    (line,) = (
        line for line in service.http.get("/metrics").text.splitlines() if line.startswith("leadtime_work_")
    )
    return float(line.split()[1])


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b"GET /health/live HTTP/1.1\r\n", b"X-Line: value\r\n"),
        (b"GET /health/live HTTP/1.1\r\nX-Line: ", b"value"),
        (b"GET /", b"path"),
        (UPLOAD + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n", b"X-Trailer: value\r\n"),
        (b"", b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"),
    ],
    ids=["lines", "one line", "path", "trailers", "pipelined requests"],
)
def test_a_head_that_never_ends(patient, start, repeated):
    with connect(patient, start) as connection, pytest.raises(ConnectionError):
        for _ in range(1000):
            connection.sendall(repeated * 4096)


def test_a_long_head_is_told_why_and_a_shorter_one_is_served(patient):
    with connect(patient, b"GET / HTTP/1.1\r\nCookie: " + b"x" * 66_000) as connection:
        assert until_closed(connection).startswith(b"HTTP/1.1 431")
    assert patient.http.get("/health/live", headers={"Cookie": "x" * 60_000}).status_code == 200


def test_more_stalled_connections_than_descriptors(patient):
    starts = (b"", b"GET /health", UPLOAD + b"Content-Length: 100\r\n\r\na")
    with ExitStack() as stack:
        for number in range(2 * DESCRIPTORS):
            with suppress(ConnectionError):
                stack.enter_context(connect(patient, starts[number % 3]))
            if number % 64 == 0:
                with connect(patient, b"GET /health/ready HTTP/1.1\r\nHost: localhost\r\n\r\n") as check:
                    assert check.recv(100).startswith(b"HTTP/1.1 200")


def test_each_kind_of_stall_is_closed(impatient):
    starts = [
        b"",
        b"GET /health/live HTTP/1.1\r\nHost: loc",
        b"GET /health/live HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n",
        UPLOAD + b"Content-Length: 100\r\n\r\na",
    ]
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(impatient, start)) for start in starts]
        assert connections[2].recv(1000).startswith(b"HTTP/1.1 200")
        connections[2].sendall(b"a")
        assert all(b"HTTP/1.1 408" in until_closed(connection) for connection in connections)


def test_a_trickle_is_a_stall(impatient):
    with connect(impatient, UPLOAD + b"Content-Length: 100000\r\n\r\n") as connection:
        connection.settimeout(0.1)
        for _ in range(1000):
            with suppress(TimeoutError):
                connection.sendall(b"a")
                assert connection.recv(100).startswith(b"HTTP/1.1 408")
                return
    pytest.fail("the connection was kept")


def test_a_reply_that_is_never_read_is_counted_and_then_dropped(impatient, checkpoint):
    model, levels = impatient.add_versions(checkpoint), ",".join(str(n / 100) for n in range(1, 100))
    rows = ROWS | {"data": ROWS["data"] * 6000}
    with impatient.http.stream("POST", f"{model}/predict?quantiles={levels}", json=rows) as reply:
        assert reply.status_code == 200
        wait_until(lambda: work_bytes(impatient) == 0)
        with pytest.raises(Exception, match=r"peer closed|reset"):
            reply.read()


@pytest.mark.parametrize(
    ("damage", "status"),
    [(lambda body: body, 201), (lambda body: body[:-9], 400), (lambda body: body + b"more", 400)],
)
def test_a_deflated_body(patient, damage, status):
    body = zlib.compress(b"a,b\n" + b"1,2\n" * 300_000)
    response = patient.http.post(
        "/v1/datasets", content=damage(body), headers={"Content-Encoding": "deflate"}
    )
    assert (response.status_code, response.json().get("rows", 300_000)) == (status, 300_000)
