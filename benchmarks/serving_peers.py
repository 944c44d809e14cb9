"""Starts the peers on loopback, one process each, with their logs and usage reports off."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.service import free_port
from benchmarks.serving_network import WEIGHTS_VARIABLE

MLSERVER_ENVIRONMENT = Path(tempfile.gettempdir()) / "leadtime-mlserver"
# MLServer does not ask for httptools, but is faster with it.
_MLSERVER_PACKAGES = ("mlserver==1.7.1", "mlserver-lightgbm==1.7.1", "httptools")
NETWORK_RUNTIME, LIGHTGBM_RUNTIME = "benchmarks.serving_mlserver.Runtime", "mlserver_lightgbm.LightGBMModel"
_PEER_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "BENTOML_DO_NOT_TRACK": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONPATH": str(Path(__file__).parent.parent),
}


@contextmanager
def mlserver(environment: Path, weights: Path, runtime: str = NETWORK_RUNTIME) -> Iterator[str]:
    """Gives the URL to infer at. MLServer pins an older FastAPI, so it has an environment of its own."""
    if not any(environment.glob("lib/*/site-packages/mlserver_lightgbm")):
        subprocess.run([sys.executable, "-m", "venv", "--upgrade-deps", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", *_MLSERVER_PACKAGES], check=True)
    ports = {f"{protocol}_port": free_port() for protocol in ("http", "grpc", "metrics")}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False, **ports}
    model = {"name": "network", "implementation": runtime, "parameters": {"uri": str(weights)}}
    folder = weights.parent
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/network"
    with _running([str(environment / "bin/mlserver"), "start", "."], weights, f"{url}/ready"):
        yield f"{url}/infer"


@contextmanager
def plain_fastapi(weights: Path) -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.serving_fastapi:create_app"]
    options = ["--host", "127.0.0.1", "--port", str(port), "--no-access-log"]
    with _running([*command, *options], weights, f"http://127.0.0.1:{port}/openapi.json"):
        yield f"http://127.0.0.1:{port}/predict"


@contextmanager
def _running(command: list[str], weights: Path, ready_url: str) -> Iterator[None]:
    environment = {**os.environ, **_PEER_SETTINGS, WEIGHTS_VARIABLE: str(weights)}
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=weights.parent, env=environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while not _answers(ready_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise SystemExit(f"{' '.join(command)} did not start:\n{log.read().decode()}")
                time.sleep(0.1)
            yield
        finally:
            process.terminate()
            process.wait()


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False
