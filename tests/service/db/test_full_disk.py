"""SQLite on a small file system of its own, which the test fills."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest

from leadtime.db.migrate import migrate
from leadtime.settings import Settings
from tests.support.processes import PARQUET
from tests.support.sales import ROWS

MEBIBYTE = 2**20


@pytest.fixture
def disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system takes root on Linux")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with suppress(OSError), (disk / "other").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def upload(service, nbytes):
    table = pd.DataFrame({"noise": np.random.default_rng(0).random(nbytes // 8)}).to_parquet()
    return service.http.post("/v1/datasets", content=table, headers={"Content-Type": PARQUET})


def test_a_full_disk_still_serves_restarts_and_deletes(disk, start_service, checkpoint):
    url = f"sqlite:///{disk}/leadtime.db"
    service = start_service(url, "--workers", "0")
    model = service.add_versions(checkpoint, 2)
    answer = service.http.post(f"{model}/predict", json=ROWS).json()
    stored = []
    for nbytes in (10 * MEBIBYTE, MEBIBYTE, 40_000):
        while (response := upload(service, nbytes)).status_code == 201:
            stored.append(response.json()["id"])
        assert response.status_code == 507
    fill(disk)
    assert service.http.get("/health/ready").json() == {"status": "disk_full"}
    assert service.http.delete(f"/v1/datasets/{stored.pop()}").status_code == 204

    service.stop()
    fill(disk)
    service = start_service(url, "--workers", "0")
    fill(disk)
    assert service.http.post(f"{model}/predict", json=ROWS).json() == answer
    assert service.http.delete(f"{model}/versions/2").status_code == 204
    for dataset in stored[:2]:
        assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert shutil.disk_usage(disk).free > 16 * MEBIBYTE
    assert service.http.get("/health/ready").json() == {"status": "ok"}
    assert upload(service, 4 * MEBIBYTE).status_code == 201
    with closing(sqlite3.connect(disk / "leadtime.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_file_from_the_first_release_learns_to_shrink(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "leadtime.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE kept AS SELECT ? AS content", [content := os.urandom(100)])
    migrate(Settings(database_url=f"sqlite:///{path}"))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA auto_vacuum").fetchone() == (2,)
        assert database.execute("SELECT content FROM kept").fetchone() == (content,)
