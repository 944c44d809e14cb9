import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from leadtime.cli import main
from tests.support.processes import LEADTIME, Process, new_name
from tests.support.sales import sales
from tests.support.waiting import free_port, wait_until

HOSTILE_ID = "=1+1[red]\x1b[31m"


@pytest.fixture
def leadtime(sqlite_service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEADTIME_URL", sqlite_service.url)
    frame = sales()
    frame.replace({"store": {frame["store"][0]: HOSTILE_ID}}).to_csv("sales.csv", index=False)

    def run(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


def test_train_predict_promote_and_list(leadtime):
    name = new_name()
    assert "version 1 (champion)" in leadtime(f"train {name} sales.csv --target units --kind linear").stdout
    second = json.loads(leadtime(f"train {name} sales.csv --target units --kind boosting --json").stdout)
    assert (second["version"], second["aliases"]) == (2, [])

    leadtime(f"predict {name} sales.csv --quantiles 0.1,0.9 -o out.parquet")
    printed = json.loads(leadtime(f"predict {name} sales.csv --version 1 --quantiles 0.1,0.9 --json").stdout)
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet"), pd.DataFrame(printed["data"], columns=printed["columns"])
    )

    assert "version 2" in leadtime(f"promote {name} latest").stdout
    assert json.loads(leadtime(f"promote {name} --rollback --json").stdout)["version"] == 1
    assert name in leadtime("versions").stdout
    assert "boosting" in leadtime(f"versions {name}").stdout
    assert "RMSE" in leadtime(f"versions {name} 2").stdout
    assert leadtime(f"jobs --model {name}").stdout.count("succeeded") == 2
    assert json.loads(leadtime(f"jobs {second['job']['id']} --wait --json").stdout)["version"] == 2


def test_forecast_backtest_and_search(leadtime):
    name, roles = new_name(), "sales.csv --target units --series store --horizon 3"
    leadtime(f"train {name} {roles} --kind linear")
    table = leadtime(f"forecast {name}").stdout
    assert "=1+1[red]\\x1b[31m" in table
    assert "00:00" not in table
    leadtime(f"forecast {name} --totals -o totals.csv")
    assert not pd.read_csv("totals.csv")["store"].str.startswith("=").any()
    one = json.loads(leadtime(f"forecast {name} --series {HOSTILE_ID} --horizon 2 --json").stdout)
    assert [row[0] for row in one["data"]] == [HOSTILE_ID] * 2
    assert "Seasonal naive" in leadtime(f"backtest {name} {roles} --kind linear --folds 2").stdout
    assert "2. " in leadtime(f"search {name} {roles} --try linear --try boosting --trials 2").stdout


def test_evaluate_fails_a_model_that_has_lost_its_skill(leadtime):
    name = new_name()
    leadtime(f"train {name} sales.csv --target units --kind boosting")
    frame = pd.read_csv("sales.csv")
    frame.assign(units=frame["units"].mean()).to_csv("flat.csv", index=False)
    assert "RMSE" in leadtime(f"evaluate {name} flat.csv", code=5).stdout


def test_exit_codes(leadtime):
    name = new_name()
    assert "--target" in leadtime(f"train {name} sales.csv", code=2).stderr
    assert "unts" in leadtime(f"train {name} sales.csv --target unts", code=3).stderr
    diverging = '--kind mlp --spec {"training":{"learning_rate":1e30,"optimizer":"sgd"}}'
    assert "failed" in leadtime(f"train {name} sales.csv --target units {diverging}", code=1).stderr
    assert "No reply" in leadtime(f"jobs --url http://127.0.0.1:{free_port()}", code=4).stderr


def test_sample_overwrites_nothing(leadtime):
    assert "exists" in leadtime("sample", code=2).stderr
    leadtime("sample new")
    assert pd.read_csv("new/future.csv")["week"].nunique() == 13


def test_help_imports_nothing_heavy():
    program = """
import sys
from leadtime.cli import main
main(["--help"], standalone_mode=False)
print(sorted({"pandas", "pyarrow", "httpx", "pydantic", "sqlalchemy", "rich"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("\n[]\n")


def test_the_demo_forecasts_and_leaves_nothing_behind(tmp_path):
    database = tmp_path / "real.db"
    command = [*LEADTIME, "demo", "--port", "0"]
    demo = Process(tmp_path, f"sqlite:///{database}", command, env={"TMPDIR": str(tmp_path)})
    try:
        wait_until(lambda: "Ctrl+C" in demo.log() or demo.process.poll() is not None, seconds=240)
        assert "units_q0.9" in demo.log()
        assert "Dashboard: http://127.0.0.1:" in demo.log()
        assert demo.stop() == 0
    finally:
        demo.kill()
    assert not database.exists()
    assert not list(tmp_path.glob("leadtime-demo-*"))
