"""A mix of small requests that stand for much work, on a server with a small budget."""

import gzip
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.support.processes import Service
from tests.support.sales import ROWS
from tests.support.waiting import wait_until

BUDGET = 256 * 2**20
SPARE_SECONDS = 60
LEVELS = [number / 101 for number in range(1, 101)]


@pytest.fixture(scope="module")
def tight(tmp_path_factory, sqlite_service, checkpoint):
    if sys.platform != "linux":
        pytest.skip("another process's peak memory is read from Linux's /proc")
    history = pd.DataFrame(
        {"id": np.repeat([0, 1], 150), "t": np.tile(range(150), 2), "y": np.sin(range(300))}
    )
    spec = {"target": "y", "series": "id", "time": "t", "horizon": 24, "estimator": {"kind": "linear"}}
    series = sqlite_service.http.get(f"{sqlite_service.train(history, spec)}/versions/1/checkpoint").content
    folder, env = tmp_path_factory.mktemp("tight"), {"LEADTIME_MAX_WORK_BYTES": str(BUDGET)}
    service = Service(folder, f"sqlite:///{folder}/leadtime.db", "--workers", "0", env=env)
    try:
        service.wait_until_ready().add_versions(checkpoint, name="table")
        service.add_versions(series, name="series")
        api = psutil.Process(service.pid)
        api.rlimit(psutil.RLIMIT_CPU, (int(sum(api.cpu_times()[:2])) + SPARE_SECONDS,) * 2)
        yield service
    finally:
        service.kill()


def memory(service, field):
    return 1024 * int(Path(f"/proc/{service.pid}/status").read_text().partition(f"{field}:")[2].split()[0])


def new_series(count):
    rows = [[number, 5, 1.0] for number in range(2, count + 2)]
    return {"history": {"columns": ["id", "t", "y"], "data": rows}, "quantiles": LEVELS}


def test_a_forecast_that_cannot_fit_is_refused_before_it_is_made(tight):
    response = tight.http.post("/v1/models/series/forecast", json=new_series(14_000))
    assert response.status_code == 413
    assert "LEADTIME_MAX_WORK_BYTES" in response.json()["detail"]


def test_the_steps_between_a_few_rows_are_counted(tight):
    rows = np.arange(150_000)
    sparse = pd.DataFrame({"id": 7, "t": 90 * rows, "y": np.sin(rows)}).to_parquet()
    response = tight.http.post("/v1/models/series/evaluate", content=sparse)
    assert response.status_code == 413
    assert "steps needs about" in response.json()["detail"]


def test_a_mix_stays_within_the_budget_while_one_row_is_predicted(tight):
    packed = gzip.compress(b"a,b\n" + b"1.000000001,2.000000002\n" * 1_000_000)
    many = f"/v1/models/table/predict?quantiles={','.join(map(str, LEVELS))}"
    calls = [
        ("/v1/datasets", {"files": {"file": packed}}),
        (many, {"json": ROWS | {"data": ROWS["data"] * 5000}}),
        ("/v1/models/series/forecast", {"json": new_series(400)}),
    ]
    answer = tight.http.post("/v1/models/table/predict", json=ROWS).json()
    idle = memory(tight, "VmRSS")
    with ThreadPoolExecutor(12) as pool:
        ends = [pool.submit(tight.http.post, path, **request) for path, request in calls * 4]
        while not all(end.done() for end in ends):
            assert tight.http.post("/v1/models/table/predict", json=ROWS).json() == answer
            wait(ends, timeout=0.1)
    statuses = [end.result().status_code for end in ends]
    assert set(statuses) <= {200, 201, 429} and statuses.count(429) < 6
    assert memory(tight, "VmHWM") - idle < 1.25 * BUDGET


def test_the_work_of_callers_who_hang_up_is_dropped(tight):
    body = json.dumps(new_series(800)).encode()
    head = (
        f"POST /v1/models/series/forecast HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    before = tight.log().count('"status": 400')
    with ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(socket.create_connection(("127.0.0.1", tight.port))).sendall(
                head.encode() + body
            )
        wait_until(lambda: "\nleadtime_work_bytes 0.0" not in tight.http.get("/metrics").text)
    wait_until(lambda: tight.log().count('"status": 400') - before >= 12)
