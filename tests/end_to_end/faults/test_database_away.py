"""Postgres stops or crashes under running jobs, and everything recovers alone."""

import time
from functools import partial

import pytest

from tests.support.jobs import (
    WORKER_TIMEOUT,
    Deployment,
    assert_one_clean_outcome,
    line,
    predict,
    spec,
    trainer_of,
)
from tests.support.postgres import Cluster
from tests.support.processes import new_name
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def deployment(postgres_binaries, tmp_path_factory):
    new_folder = partial(tmp_path_factory.mktemp, "process")
    with (
        Cluster(postgres_binaries) as cluster,
        Deployment(new_folder, cluster.create_database(), cluster) as deployment,
    ):
        deployment.mend()
        yield deployment
        deployment.print_logs()


@pytest.mark.parametrize("outage", ["stop", "kill"])
def test_postgres_goes_away_for_longer_than_the_worker_timeout(deployment, outage):
    api, cluster = deployment.api, deployment.cluster
    path = api.train(line(), spec())
    before = predict(api, path)
    with deployment.held_at_the_start():
        finishing, running = deployment.submit(spec()), deployment.submit(spec())
        workers = [deployment.worker_on(job) for job in (finishing, running)]
        getattr(cluster, outage)()
        try:
            trainer_of(workers[0]).resume()
            wait_until(lambda: api.http.get("/health/ready").status_code == 503)
            for refused in (api.http.get("/v1/jobs"), api.submit(new_name(), line(), spec())):
                assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            time.sleep(WORKER_TIMEOUT + 1)
            assert predict(api, path) == before
        finally:
            cluster.start()
        api.wait_until_ready()
        assert assert_one_clean_outcome(api, finishing)["attempts"] == 1
        assert_one_clean_outcome(api, deployment.submit(spec()))
        time.sleep(WORKER_TIMEOUT + 1)
    assert assert_one_clean_outcome(api, running)["attempts"] == 1
    assert not any(cluster.password in process.log() for process in (api, *workers))
