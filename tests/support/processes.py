"""Real `leadtime` processes for tests."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil

from tests.support.waiting import free_port, wait_until

LEADTIME = [sys.executable, "-m", "leadtime"]
ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"


def new_name():
    return f"model-{os.urandom(5).hex()}"


def environment(database_url, extra=None):
    """This environment less its own LEADTIME_* settings, with one thread for training."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LEADTIME_")}
    settings = {"LEADTIME_DATABASE_URL": database_url, "LEADTIME_TRAIN_THREADS": "1"}
    return inherited | settings | (extra or {})


def run_leadtime(database_url, *arguments, env=None, cwd=None):
    """Run a command to its end."""
    command, env = [*LEADTIME, *arguments], environment(database_url, env)
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=240)


class Process:
    """A command that keeps running, in a folder of its own. Other options go to Popen."""

    def __init__(self, folder, database_url, command, env=None, **options):
        self.folder, self.database_url = folder, database_url
        with (folder / "output.log").open("ab") as log:
            env = environment(database_url, env)
            self.process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log, **options)
        self.pid = self.process.pid

    def log(self):
        """All that it has printed."""
        return (self.folder / "output.log").read_text()

    def family(self):
        """It and its descendants, as psutil processes."""
        if self.process.poll() is not None:
            return []
        root = psutil.Process(self.pid)
        return [root, *root.children(recursive=True)]

    def stop(self):
        """SIGTERM, as an operator would send it. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def kill(self):
        """SIGKILL for it and its descendants, as when a machine dies."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Service(Process):
    """`leadtime serve`. Give `key` to send it with each call of `http`."""

    def __init__(
        self, folder, database_url, *arguments, env=None, port=None, key=None, command=None, **options
    ):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=240, trust_env=False)
        command = [*(command or [*LEADTIME, "serve"]), "--port", str(self.port), *arguments]
        super().__init__(folder, database_url, command, env, **options)

    def wait_until_ready(self):
        wait_until(self._is_ready, seconds=240)
        return self

    def submit(self, name, frame, spec, route="train", **request):
        """Post a DataFrame and a spec. Returns the response."""
        files = {"table": ("table.parquet", frame.to_parquet(index=False), PARQUET)}
        return self.http.post(
            f"/v1/models/{name}/{route}", data={"spec": json.dumps(spec)}, files=files, **request
        )

    def wait(self, job):
        """The job once it has ended."""
        while job["status"] in ("queued", "running"):
            job = self.http.get(f"/v1/jobs/{job['id']}", params={"wait": 60}).raise_for_status().json()
        return job

    def train(self, frame, spec, name=None):
        """Train to success, under a new name unless one is given. Returns "/v1/models/NAME"."""
        name = name or new_name()
        response = self.submit(name, frame, spec)
        assert response.status_code == 202, response.text
        job = self.wait(response.json())
        assert job["status"] == "succeeded", job
        return f"/v1/models/{name}"

    def add_versions(self, checkpoint, count=1, name=None):
        """Import a checkpoint, under a new name unless one is given. Returns "/v1/models/NAME"."""
        model = f"/v1/models/{name or new_name()}"
        for _ in range(count):
            response = self.http.post(f"{model}/versions", content=checkpoint)
            assert response.status_code == 201, response.text
        return model

    def kill(self):
        super().kill()
        self.http.close()

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/health/ready").status_code == 200
        return False
