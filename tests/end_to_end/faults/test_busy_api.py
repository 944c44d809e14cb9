"""The API is killed, or an alias moves, while requests are under way."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pyarrow as pa

from tests.support.jobs import (
    Deployment,
    accepted,
    line,
    predict,
    spec,
)
from tests.support.processes import ARROW, new_name
from tests.support.waiting import wait_until


def test_killing_the_api_among_submits_and_uploads_leaves_each_whole_or_absent(service, start_service):
    doomed = start_service(service.database_url, "--workers", "0")
    name, keys, sent, answered = new_name(), itertools.count(), [], {}
    table = arrow_stream(np.random.default_rng(0).random((120_000, 10)))

    def submit(api, key):
        return accepted(api.submit(name, line(), spec(epochs=1), headers={"Idempotency-Key": str(key)}))

    def keep_submitting():
        sent.append(key := next(keys))
        answered[key] = submit(doomed, key)["id"]

    def until_killed(request):
        with suppress(httpx.TransportError):
            while True:
                request()

    def keep_uploading():
        doomed.http.post("/v1/datasets", content=table, headers={"Content-Type": ARROW}).raise_for_status()

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(until_killed, request) for request in (keep_uploading, *[keep_submitting] * 4)]
        wait_until(lambda: len(answered) >= 5, every=0.005)
        doomed.process.kill()
    assert [client.result() for client in clients] == [None] * 5
    jobs = {key: service.wait(submit(service, key)) for key in sent}
    assert answered.items() < {key: job["id"] for key, job in jobs.items()}.items()
    assert sorted(job["version"] for job in jobs.values()) == list(range(1, len(sent) + 1))
    assert len(service.http.get(f"/v1/jobs?model={name}").json()["items"]) == len(sent)
    stored = "SELECT coalesce(sum(c.rows), 0) FROM dataset_chunks c WHERE c.dataset_id = d.id"
    assert Deployment.of(service).sql(f"SELECT id FROM datasets d WHERE d.rows <> ({stored})") == []


def arrow_stream(values):
    table = pa.table({f"x{place}": column for place, column in enumerate(values.T)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def test_every_reply_is_whole_while_an_alias_moves(service):
    name, stop = new_name(), threading.Event()
    for slope in (2, -2):
        path = service.train(line(slope=slope), spec(), name)
    answers = {number: predict(service, f"{path}/versions/{number}") for number in (1, 2)}
    seen = []

    def keep_predicting():
        while not stop.is_set():
            seen.append(predict(service, path))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_predicting) for _ in range(4)]
        try:
            for number in (2, 1) * 10:
                service.http.put(f"{path}/aliases/champion", json={"version": number}).raise_for_status()
                wait_until(lambda number=number: seen and seen[-1]["version"] == number, every=0.002)
        finally:
            stop.set()
    assert [client.result() for client in clients] == [None] * 4
    assert answers[1] != answers[2]
    assert all(answer == answers[answer["version"]] for answer in seen)
