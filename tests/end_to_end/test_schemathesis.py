"""Requests made up from the OpenAPI document get no 500, and replies that match it.

For a long run: SCHEMATHESIS_EXAMPLES=100 pytest tests/end_to_end/test_schemathesis.py --timeout 0 -s
"""

import os
import subprocess
import sys

from leadtime.http import examples

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Made-up names would only ever find a 404.
CONFIG = """
[parameters]
"path.name" = "sales"
"path.ref" = "1"

[[operations]]
include-path-regex = "/(forecast|orders|plan-template|series|history)$"
parameters = { "path.name" = "demand", "path.ref" = "1" }
"""


def test_no_server_error_and_every_reply_as_documented(start_service, sqlite_url, tmp_path):
    service = start_service(sqlite_url)
    for name, body in (("sales", examples.TRAIN_TABLE), ("demand", examples.TRAIN_SERIES)):
        job = service.http.post(f"/v1/models/{name}/train", json=body | {"estimator": {"kind": "linear"}})
        assert service.wait(job.json())["status"] == "succeeded"
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--no-color"),
        *("--checks", CHECKS, "--seed", "1", "--generation-database", "none", "--no-shrink"),
        *("--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "3")),
        *(
            "--phases",
            "examples,coverage,fuzzing" if "SCHEMATHESIS_EXAMPLES" in os.environ else "examples,fuzzing",
        ),
        *("--suppress-health-check", "all", "--request-timeout", "120", "--continue-on-failure"),
    ]
    # Deletions go last, so that the other routes find the models.
    for methods in (("--exclude-method", "DELETE"), ("--include-method", "DELETE")):
        run = subprocess.run([*command, *methods], cwd=tmp_path, capture_output=True, text=True, check=False)
        print(run.stdout)
        assert run.returncode == 0, run.stderr
