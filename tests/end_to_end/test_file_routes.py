"""The sample files, saved in other ways, give the same result on every route that reads a file."""

import gzip
import io
import json

import pandas as pd
import pytest

from tests.service.tables.support import workbook
from tests.support.processes import new_name, run_leadtime

LINEAR = {"target": "units", "series": "store", "estimator": {"kind": "linear"}}
SERIES = LINEAR | {"horizon": 13, "known_future": ["promo", "price"]}


def clean(frame):
    return frame.to_csv(index=False).encode()


def german(frame):
    text = frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    return f"Umsätze je Woche\r\n\r\n{text};;;\r\n".encode("cp1252")


def american(frame):
    frame = frame.assign(price=frame["price"].map("${:,.2f}".format))
    return frame.to_csv(index=False, date_format="%m/%d/%Y").replace(",", ", ").encode("utf-8-sig")


def unicode_text(frame):
    return (
        frame.rename(columns=str.upper).to_csv(index=False, sep="\t", date_format="%d %b %Y").encode("utf-16")
    )


def excel(frame):
    return workbook(Sales=[["Weekly sales"], [], list(frame), *frame.itertuples(index=False)])


WAYS = [
    german,
    american,
    unicode_text,
    excel,
    lambda frame: gzip.compress(frame.to_csv().encode()),
    lambda frame: frame.astype({"store": "category"}).set_index("week").to_parquet(),
    lambda frame: frame.to_json(orient="split", date_format="iso").encode(),
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    run_leadtime("sqlite:///unused.db", "sample", cwd=folder)
    return [pd.read_csv(folder / f"{name}.csv", parse_dates=["week"]) for name in ("sales", "future")]


def answer(response):
    assert response.is_success, response.text
    return {name: value for name, value in response.json().items() if name != "warnings"}


def train(service, data, spec):
    model = f"/v1/models/{new_name()}"
    job = service.http.post(f"{model}/train", files={"table": data}, data={"spec": json.dumps(spec)})
    assert service.wait(answer(job))["status"] == "succeeded"
    return model


@pytest.fixture(scope="module")
def table_model(sqlite_service, samples):
    return train(sqlite_service, clean(samples[0]), LINEAR)


@pytest.fixture(scope="module")
def results(sqlite_service, samples, table_model):
    http, (sales, future) = sqlite_service.http, samples
    series_model = train(sqlite_service, clean(sales), SERIES)

    def results(save):
        dataset = answer(http.post("/v1/datasets", files={"file": save(sales)}))
        rows = http.get(f"/v1/datasets/{dataset['id']}/rows?limit=5000", headers={"Accept": "text/csv"})
        retrained = train(sqlite_service, save(sales), LINEAR)
        tables = {"history": save(sales.tail(200)), "future": save(future)}
        return {
            "dataset": pd.read_csv(io.StringIO(rows.text)).rename(columns=str.lower).to_dict("list"),
            "train": answer(http.get(f"{retrained}/versions/1"))["metrics"]["validation"]["rmse"],
            "one row": answer(http.post(f"{retrained}/predict", files={"file": save(future.head(1))}))[
                "predictions"
            ],
            "predict": answer(http.post(f"{table_model}/predict", files={"file": save(future)})),
            "evaluate": answer(http.post(f"{table_model}/evaluate", files={"file": save(sales.tail(200))})),
            "forecast": answer(http.post(f"{series_model}/forecast", files=tables)),
        }

    return results


@pytest.fixture(scope="module")
def expected(results):
    return results(clean)


@pytest.mark.parametrize("save", WAYS)
def test_the_same_results(results, expected, save):
    assert results(save) == expected


def test_mlflows_call_reads_csv_alike(sqlite_service, samples, table_model):
    first, *others = (
        answer(
            sqlite_service.http.post(
                f"{table_model}/invocations", content=save(samples[1]), headers={"Content-Type": "text/csv"}
            )
        )
        for save in (clean, german, american, unicode_text)
    )
    assert others == [first] * 3
