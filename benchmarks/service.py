"""A real `leadtime serve` in a scratch folder, for a benchmark to measure."""

import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
import psutil

PARQUET = "application/vnd.apache.parquet"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def reply(response: httpx.Response) -> Any:
    if response.is_error:
        raise SystemExit(f"{response.url}: {response.status_code} {response.text[:500]}")
    return response.json()


@dataclass
class Service:
    url: str
    http: httpx.Client
    process: subprocess.Popen[bytes]
    folder: Path
    database_url: str
    ready_seconds: float

    def train(
        self, name: str, frame: pd.DataFrame, spec: Mapping[str, Any], route: str = "train"
    ) -> tuple[dict[str, Any], float]:
        """The finished job, and the seconds from submitting it to its success."""
        files = {"table": ("table.parquet", io.BytesIO(frame.to_parquet(index=False)), PARQUET)}
        start = time.perf_counter()
        job = reply(
            self.http.post(f"/v1/models/{name}/{route}", data={"spec": json.dumps(spec)}, files=files)
        )
        return self.wait(job), time.perf_counter() - start

    def wait(self, job: dict[str, Any]) -> dict[str, Any]:
        while job["status"] in ("queued", "running"):
            job = reply(self.http.get(f"/v1/jobs/{job['id']}", params={"wait": 60}))
        if job["status"] != "succeeded":
            raise SystemExit(f"{job['model']}: {job['status']}: {job['error']}")
        return job

    def peak_memory(self) -> int:
        """The most resident bytes that any one living process of the service has held (Linux)."""
        peaks = []
        for folder in self._process_folders():
            with suppress(FileNotFoundError, ProcessLookupError):
                status = (folder / "status").read_text().splitlines()
                peaks += [1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        return max(peaks)

    def forget_peaks(self) -> None:
        for folder in self._process_folders():
            with suppress(FileNotFoundError, ProcessLookupError):
                (folder / "clear_refs").write_text("5")

    def _process_folders(self) -> list[Path]:
        root = psutil.Process(self.process.pid)
        return [Path(f"/proc/{process.pid}") for process in [root, *root.children(recursive=True)]]


@contextmanager
def serve(
    *arguments: str, env: Mapping[str, str] | None = None, database_url: str | None = None
) -> Iterator[Service]:
    """Jobs get one thread, unless `env` says otherwise."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory() as folder,
        (Path(folder) / "service.log").open("wb") as log,
        httpx.Client(base_url=url, timeout=600, trust_env=False) as http,
    ):
        database_url = database_url or f"sqlite:///{folder}/leadtime.db"
        settings = {"LEADTIME_DATABASE_URL": database_url, "LEADTIME_TRAIN_THREADS": "1"}
        command = [sys.executable, "-m", "leadtime", "serve", "--port", str(port), *arguments]
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env={**os.environ, **settings, **(env or {})}, stdout=log, stderr=log
        )
        try:
            while not _is_ready(http):
                if process.poll() is not None or time.perf_counter() - start > 120:
                    raise SystemExit(f"The service did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.02)
            yield Service(url, http, process, Path(folder), database_url, time.perf_counter() - start)
        finally:
            process.terminate()
            process.wait()


def _is_ready(http: httpx.Client) -> bool:
    try:
        return http.get("/health/ready").is_success
    except httpx.TransportError:
        return False
