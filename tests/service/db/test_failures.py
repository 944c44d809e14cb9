import re
import resource
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from leadtime.db.engine import Database
from leadtime.errors import DiskFull
from leadtime.settings import Settings
from tests.support.processes import PARQUET
from tests.support.sales import ROWS
from tests.support.waiting import wait_until


def test_loaded_versions_predict_while_postgres_is_away(cluster, start_service, checkpoint):
    key = "a-key-that-outlasts-the-outage"
    service = start_service(
        cluster.create_database(), "--workers", "0", env={"LEADTIME_ADMIN_KEY": key}, key=key
    )
    model = service.add_versions(checkpoint, 2)
    answer = service.http.post(f"{model}/predict", json=ROWS).json()

    for leave, come_back in ((cluster.stop, cluster.start), (cluster.freeze, cluster.thaw)):
        leave()
        assert service.http.get("/health/ready").status_code == 503
        wait_until(lambda: service.http.get("/health/ready").elapsed.total_seconds() < 4)
        assert service.http.get("/health/live").status_code == 200
        assert service.http.post(f"{model}/predict", json=ROWS).json() == answer
        assert service.http.post(f"{model}/predict", headers={"Authorization": "Bearer x"}).status_code == 401
        for response in (
            service.http.get("/v1/models"),
            service.http.put(f"{model}/aliases/champion", json={"version": 2}),
            service.http.post(f"{model}/versions/2/predict", json=ROWS),
            service.http.post("/v1/models/unknown/predict", json=ROWS),
        ):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "2")

        come_back()
        service.wait_until_ready()
        assert service.http.get(model).json()["aliases"] == {"champion": 1}
    assert cluster.password not in service.log()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_an_upload_that_does_not_fit_damages_nothing(sqlite_url, start_service, checkpoint):
    service = start_service(sqlite_url, "--workers", "0")
    model = service.add_versions(checkpoint)
    table = pd.DataFrame({"noise": np.random.default_rng(0).random(800_000)}).to_parquet()
    raw = {"content": table, "headers": {"Content-Type": PARQUET}}
    unlimited = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (3 * 2**20, unlimited[1]))
    for upload in (raw, {"files": {"file": ("table.parquet", table, PARQUET)}}):
        response = service.http.post("/v1/datasets", **upload)
        assert response.status_code == 507, response.text
        assert re.search("disk is full|no room", response.json()["detail"])
    assert service.http.get("/v1/datasets").json()["items"] == []
    assert service.http.post(f"{model}/predict", json=ROWS).status_code == 200

    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, unlimited)
    assert service.http.post("/v1/datasets", **raw).status_code == 201
    with closing(Database(Settings(database_url=sqlite_url))) as database, database.read() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"


def test_each_databases_own_disk_full_error_is_recognised(database_url):
    statements = ["DO $$ BEGIN RAISE disk_full; END $$"]
    if database_url.startswith("sqlite"):
        statements = ["PRAGMA max_page_count = 3", "CREATE TABLE big AS SELECT zeroblob(100000)"]
    database = Database(Settings(database_url=database_url))
    with closing(database), pytest.raises(DiskFull), database.write() as session:
        for statement in statements:
            session.execute(text(statement))


def test_a_fault_in_a_query_is_not_taken_for_an_outage(database_url):
    database = Database(Settings(database_url=database_url))
    with closing(database), pytest.raises(DBAPIError, match="absent"), database.read() as session:
        session.execute(text("SELECT * FROM absent"))
