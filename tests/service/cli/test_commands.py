import json
import math
import subprocess
import sys
from pathlib import Path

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
    leadtime(f"forecast {name} --horizon 2 -o steps.csv")
    assert set(pd.read_csv("steps.csv")["store"].value_counts()) == {2}
    sales()[-1:].assign(store="new").to_csv("new.csv", index=False)
    assert "Training never saw series 'new'" in leadtime(f"issue {name} --history new.csv").stderr
    pd.DataFrame({"store": [HOSTILE_ID], "on_hand": [7]}).to_csv("stock.csv", index=False)
    leadtime(f"orders {name} stock.csv --lead-time 2 -o sheet.csv")
    (line,) = pd.read_csv("sheet.csv").itertuples()
    assert (line.store[0], line.lead_time, line.order) == ("'", 2, math.ceil(line.stock_needed - 7))
    one = json.loads(leadtime(f"forecast {name} --series {HOSTILE_ID} --horizon 2 --json").stdout)
    assert [row[0] for row in one["data"]] == [HOSTILE_ID] * 2
    assert (
        "Seasonal naive" in leadtime(f"backtest {name} {roles} --kind linear --folds 2 -o scored.csv").stdout
    )
    assert set(pd.read_csv("scored.csv")["fold"]) == {1, 2}
    assert "2. " in leadtime(f"search {name} {roles} --try linear --try boosting --trials 2").stdout


def test_columns_are_listed_with_commas_and_kept_beside_predictions(leadtime):
    name = new_name()
    leadtime(f"train {name} sales.csv --target units --features price,promo --feature store --kind linear")
    version = json.loads(leadtime(f"versions {name} 1 --json").stdout)
    assert version["spec"]["features"] == ["price", "promo", "store"]

    rows = sales().head(3).assign(code=["007", "7", "08"], week=lambda frame: frame["week"].astype(str))
    Path("plan.csv").write_text("Next week's plan\n\n" + rows.to_csv(index=False))
    leadtime(f"predict {name} plan.csv --keep code,week -o kept.csv")
    leadtime(f"predict {name} plan.csv -o plain.csv")
    expected = rows[["code", "week"]].join(pd.read_csv("plain.csv", dtype=str))
    pd.testing.assert_frame_equal(pd.read_csv("kept.csv", dtype=str), expected)
    assert "'shop'" in leadtime(f"predict {name} plan.csv --keep shop", code=3).stderr
    printed = leadtime(f"predict {name} plan.csv --keep units --explain").stdout
    assert all(column in printed for column in ("units_actual", "units:base", "units:price"))


def test_a_comma_before_a_space_is_part_of_a_name(leadtime):
    sales().rename(columns={"units": "Sales, EUR"}).to_csv("euros.csv", index=False)
    line = ["train", new_name(), "euros.csv", "--target", "Sales, EUR", "--kind", "linear", "--json"]
    assert json.loads(CliRunner().invoke(main, line).stdout)["targets"] == ["Sales, EUR"]


def test_local_times_take_a_zone_and_a_frequency(leadtime):
    hours = pd.date_range("2026-10-10", "2026-10-27", freq="h", tz="Europe/Paris")
    pd.DataFrame({"hour": hours.tz_localize(None), "load": hours.hour}).to_csv("load.csv", index=False)
    options = "--target load --horizon 3 --kind linear --timezone Europe/Paris --frequency h --json"
    spec = json.loads(leadtime(f"train {new_name()} load.csv {options}").stdout)["spec"]
    assert (spec["timezone"], spec["frequency"]) == ("Europe/Paris", "h")


def test_a_leaderboard_tells_trials_of_one_kind_apart(leadtime):
    board = leadtime(f"search {new_name()} sales.csv --target units --kinds linear --trials 2").stdout
    trials = [line for line in board.splitlines() if ". linear" in line]
    assert sorted(("defaults" in line, "=" in line) for line in trials) == [(False, True), (True, False)]


def test_a_trading_models_versions_are_listed_by_sharpe_ratio(leadtime):
    name = new_name()
    sales().assign(gain=lambda frame: frame["units"].pct_change()).to_csv("gains.csv", index=False)
    spec = '{"training":{"loss":"sharpe","epochs":1}}'
    leadtime(f"train {name} gains.csv --target gain --series store --features price --kind mlp --spec {spec}")
    header = leadtime(f"versions {name}").stdout.splitlines()[0]
    assert ("Sharpe" in header, "beats baselines" in header, "RMSE" in header) == (True, True, False)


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
    assert "`--series store`" in leadtime(f"train {name} sales.csv --target units --horizon 2", code=3).stderr
    assert "No reply" in leadtime(f"jobs --url http://127.0.0.1:{free_port()}", code=4).stderr


def test_sample_overwrites_nothing(leadtime):
    assert "exists" in leadtime("sample", code=2).stderr
    assert leadtime("sample new").stdout == leadtime("sample new").stdout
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
