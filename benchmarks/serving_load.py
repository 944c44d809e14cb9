"""Load on a loopback server: wrk for throughput, and a clock-driven probe for latency."""

import http.client
import json
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

_WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
if os.getenv("BY_LINE") == "True" then
  local requests, sent = {}, 0
  init = function()
    for line in io.lines(os.getenv("BODY")) do table.insert(requests, wrk.format(nil, nil, nil, line)) end
  end
  request = function()
    sent = sent % #requests + 1
    return requests[sent]
  end
end
done = function(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "microseconds": %d, "p99": %d, "failed": %d}',
    summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
"""


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    headers: Mapping[str, str]
    by_line: bool = False  # each line of the body is one, and wrk sends them in turn


@dataclass(frozen=True)
class Turn:
    per_second: float
    p99_ms: float


class Connection:
    """One kept-alive connection, with less work of its own than httpx."""

    def __init__(self, call: Call) -> None:
        parts = urlsplit(call.url)
        self._call, self._path = call, f"{parts.path}?{parts.query}".rstrip("?")
        self._http = http.client.HTTPConnection(parts.netloc, timeout=120)

    def send(self) -> bytes:
        sent = self._call.body.partition(b"\n")[0] if self._call.by_line else self._call.body
        self._http.request("POST", self._path, sent, dict(self._call.headers))
        response = self._http.getresponse()
        body = response.read()
        if response.status != 200:
            raise SystemExit(f"{self._call.url}: {response.status} {body[:500]!r}")
        return body


def seconds_for(call: Call) -> float:
    connection = Connection(call)
    started = time.perf_counter()
    connection.send()
    return time.perf_counter() - started


def wrk(call: Call, seconds: int, connections: int) -> Turn:
    with tempfile.TemporaryDirectory() as folder:
        script, body = Path(folder, "post.lua"), Path(folder, "body")
        script.write_text(_WRK_SCRIPT)
        body.write_bytes(call.body)
        headers = [f"--header={name}: {value}" for name, value in call.headers.items()]
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"--script={script}"]
        command = ["env", f"BODY={body}", f"BY_LINE={call.by_line}", "wrk", *options, *headers, call.url]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    result = json.loads(output.splitlines()[-1])
    if result["failed"]:
        raise SystemExit(f"{call.url}: {result['failed']} requests failed")
    seconds_for(call)  # waits for the requests that wrk left behind, so they do not run into the next turn
    return Turn(result["requests"] / result["microseconds"] * 1e6, result["p99"] / 1000)


def probe(call: Call, seconds: int, per_second: int = 200) -> np.ndarray:
    """Latencies in ms, each counted from when its request was due. A stall therefore counts against
    every request that it delays, where a closed loop would count it once."""
    connection, latencies = Connection(call), []
    due = time.perf_counter()
    for _ in range(seconds * per_second):
        time.sleep(max(0.0, due - time.perf_counter()))
        connection.send()
        latencies.append(time.perf_counter() - due)
        due += 1 / per_second
    return np.array(latencies) * 1000
