"""The client behind a gateway that loses or refuses chosen requests."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from leadtime import Client, LeadtimeError
from tests.support.processes import new_name
from tests.support.sales import QUICK_SPEC, sales
from tests.support.waiting import free_port


class Gateway(BaseHTTPRequestHandler):
    """Answers a POST with the next of `server.faults`. A 503 comes after the service has acted."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.pop(0) if self.command == "POST" and self.server.faults else None
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        reply = fault != 429 and self.server.upstream.request(
            self.command, self.path, content=body, headers=headers
        )
        self.send_response(fault or reply.status_code)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(b"" if fault else reply.content)

    do_GET = do_POST = do_PUT = relay


@pytest.fixture
def gateway(sqlite_service):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.upstream, server.faults = sqlite_service.http, []
        server.client = Client(f"http://127.0.0.1:{server.server_port}", retries=3)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.filterwarnings("ignore::leadtime.LeadtimeWarning")
def test_a_retried_submission_makes_one_job(gateway):
    name, gateway.faults = new_name(), [429, 503, 503]
    assert gateway.client.train(name, sales(), **QUICK_SPEC)["version"] == 1
    assert not gateway.faults
    assert len(gateway.client.jobs(name)) == 1


def test_a_rollback_is_not_sent_twice(gateway, sqlite_service, checkpoint):
    name = new_name()
    sqlite_service.add_versions(checkpoint, 3, name)
    for number in (1, 2, 3):
        gateway.client.promote(name, number)
    gateway.faults = [503]
    with pytest.raises(LeadtimeError) as refusal:
        gateway.client.rollback(name)
    assert refusal.value.status == 503
    assert gateway.client.aliases(name) == {"champion": 2}


def test_retries_end(gateway):
    gateway.faults = [429] * 5
    with pytest.raises(LeadtimeError) as refusal:
        gateway.client.upload(sales())
    assert (refusal.value.status, gateway.faults) == (429, [429])


def test_a_service_that_is_not_there_is_named():
    port = free_port()
    with pytest.raises(LeadtimeError, match=str(port)):
        Client(f"http://127.0.0.1:{port}", retries=1).models()
