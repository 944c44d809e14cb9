import json
import os
import subprocess
import sys

import pytest

from tests.support.sales import QUICK_SPEC, sales
from tests.support.waiting import wait_until

PROGRAM = """
import logging, structlog
from leadtime.logs import configure_logging
from leadtime.settings import Settings
configure_logging(Settings())
structlog.get_logger().info("ours", column="two\\nlines")
structlog.get_logger().debug("too fine")
logging.getLogger("library").warning("theirs")
"""


def logged(stream):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LEADTIME_")}
    return subprocess.run([sys.executable, "-c", PROGRAM], stderr=stream, env=environment, check=True).stderr


def test_logs_are_json_off_a_terminal():
    ours, theirs = map(json.loads, logged(subprocess.PIPE).splitlines())
    assert ours.pop("timestamp") and ours == {"event": "ours", "level": "info", "column": "two\nlines"}
    assert (theirs["event"], theirs["level"]) == ("theirs", "warning")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_logs_are_for_people_on_a_terminal():
    screen, terminal = os.openpty()
    logged(terminal)
    text = b""
    while text.count(b"\n") < 2:
        text += os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    ours, theirs = text.decode().splitlines()
    assert "'two\\nlines'" in ours and "theirs" in theirs and not ours.startswith("{")


def test_every_reply_has_a_request_id(sqlite_service):
    ids = [
        sqlite_service.http.get(path).headers["X-Request-ID"] for path in ("/health/live", "/none", "/none")
    ]
    assert len(set(ids)) == 3
    for unfit in ('a "b"', "x" * 65):
        assert (
            sqlite_service.http.get("/none", headers={"X-Request-ID": unfit}).headers["X-Request-ID"] != unfit
        )


def test_the_callers_request_id_reaches_the_reply_and_the_jobs_logs(sqlite_service):
    response = sqlite_service.submit("traced", sales(), QUICK_SPEC, headers={"X-Request-ID": "trace-17"})
    assert response.headers["X-Request-ID"] == "trace-17"
    job = sqlite_service.wait(response.json())

    def traced():
        return [json.loads(line) for line in sqlite_service.log().splitlines() if '"trace-17"' in line]

    wait_until(lambda: any(line.get("job") == job["id"] for line in traced()))
    assert any(line["event"] == "request" and line["status"] == 202 for line in traced())
