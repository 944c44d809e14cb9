import http.client
import re
import socket
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.jobs import logged
from tests.support.processes import run_leadtime
from tests.support.sales import QUICK_SPEC, ROWS, sales
from tests.support.waiting import free_port, is_alive, is_listening, wait_until


def test_the_api_process_never_loads_torch(sqlite_service, checkpoint):
    model = sqlite_service.add_versions(checkpoint)
    assert sqlite_service.http.post(f"{model}/predict", json=ROWS).status_code == 200
    maps = Path(f"/proc/{sqlite_service.pid}/maps")
    if not maps.exists():
        pytest.skip("needs Linux's /proc")
    assert "numpy" in maps.read_text()
    assert "libtorch" not in maps.read_text()


def test_sigterm_finishes_requests_and_ends_long_waits(sqlite_url, start_service):
    service = start_service(sqlite_url, "--workers", "0")
    job = service.submit("waiting", sales(), QUICK_SPEC).json()
    waiting, uploading = (http.client.HTTPConnection("127.0.0.1", service.port, timeout=120) for _ in "ab")
    waiting.request("GET", f"/v1/jobs/{job['id']}?wait=60")
    uploading.request("POST", "/v1/datasets", b"a,b\n", {"Content-Type": "text/csv", "Content-Length": "8"})
    service.http.get("/health/ready")  # by now both requests have been taken up

    service.process.terminate()
    wait_until(lambda: not is_listening(service.port))
    uploading.send(b"1,2\n")

    assert (uploading.getresponse().status, waiting.getresponse().status) == (201, 200)
    assert service.process.wait(120) == 0


def test_an_api_process_is_replaced_during_an_outage_and_none_outlives_the_command(cluster, start_service):
    service = start_service(cluster.create_database(), "--workers", "0", "--processes", "2")

    def logged_by(count, event):
        assert service.process.poll() is None, service.log()
        return len(logged(service, event)) == count

    cluster.stop()
    wait_until(lambda: logged_by(2, "database away"))
    service.family()[-1].kill()
    wait_until(lambda: logged_by(3, "database away"))
    cluster.start()
    wait_until(lambda: logged_by(2, "database back"))
    service.wait_until_ready()

    children = service.family()[1:]
    service.process.kill()
    wait_until(lambda: not any(map(is_alive, children)))


def test_a_port_in_use_is_said_plainly(sqlite_service, sqlite_url):
    result = run_leadtime(sqlite_url, "serve", "--port", str(sqlite_service.port))
    assert result.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen on 127.0.0.1:\d+: .*--port.\n", result.stderr)


def test_a_bad_setting_is_named_and_not_quoted(sqlite_url):
    env = {"LEADTIME_ADMIN_KEY": "hunter2", "LEADTIME_WORKER_TIMEOUT_SECONDS": "inf"}
    result = run_leadtime(sqlite_url, "migrate", env=env)

    assert result.returncode == 1
    assert re.findall(r"LEADTIME_\w+", result.stderr) == [
        "LEADTIME_ADMIN_KEY",
        "LEADTIME_WORKER_TIMEOUT_SECONDS",
    ]
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("fault", ["password", "port"])
def test_a_database_that_cannot_be_used_is_named_without_its_password(postgres_url, fault):
    url = make_url(postgres_url).set(password="hunter2", database="absent")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", free_port()))
        if fault == "port":
            url = url.set(host="127.0.0.1", port=closed.getsockname()[1])
        result = run_leadtime(url.render_as_string(hide_password=False), "worker")

    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot use the database postgresql://")
    assert "hunter2" not in result.stdout + result.stderr
