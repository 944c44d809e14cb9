import importlib
import subprocess
import sys

import pytest

from leadtime.http.examples import TRAIN_SERIES
from tests.support.processes import new_name


@pytest.mark.filterwarnings("ignore::SyntaxWarning")  # in generated code that nothing has formatted
def test_a_generated_client_trains_and_forecasts(sqlite_service, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(sqlite_service.http.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path openapi.json --config config.json --meta none --output-path generated"
    command = [sys.executable, "-m", "openapi_python_client", "generate", *options.split()]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    complaints = [
        line for line in (run.stdout + run.stderr).splitlines() if line.startswith(("Unable", "Attempted"))
    ]
    assert complaints == []
    monkeypatch.syspath_prepend(tmp_path)
    client, models, train, forecast = (
        importlib.import_module(f"generated{module}")
        for module in ("", ".models", ".api.jobs.train", ".api.forecasting.forecast")
    )

    name, spec = new_name(), TRAIN_SERIES | {"estimator": {"kind": "linear"}}
    with client.Client(sqlite_service.url, timeout=None, httpx_args={"trust_env": False}) as connection:
        job = train.sync(name, client=connection, body=models.TrainRequest.from_dict(spec), wait=60)
        assert sqlite_service.wait(job.to_dict())["status"] == "succeeded"
        reply = forecast.sync(
            name, client=connection, body=models.ForecastRequest(horizon=2, quantiles=[0.9])
        )
    assert reply.forecast.columns == ["store", "week", "units", "units_q0.9"]
    assert len(reply.forecast.data) == 4
