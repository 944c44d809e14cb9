from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import safetensors.numpy

from leadtime.db.engine import Database
from leadtime.errors import NotFound
from leadtime.registry.versions import add_version, load_checkpoint
from leadtime.settings import Settings
from tests.support.processes import new_name
from tests.support.sales import QUICK_SPEC, ROWS, sales


def numbers(service, model):
    return [version["version"] for version in service.http.get(f"{model}/versions").json()["items"]]


def test_a_trained_version_is_described_in_full(service):
    model = service.train(sales(), QUICK_SPEC)
    version = service.http.get(f"{model}/versions/champion").json()

    assert (version["version"], version["aliases"], version["targets"]) == (1, ["champion"], ["units"])
    assert [(feature["name"], feature["type"]) for feature in version["features"]] == [
        ("price", "number"),
        ("promo", "number"),
        ("store", "category"),
    ]
    assert version["spec"]["training"]["batch_size"] == 64
    assert version["metrics"]["validation"]["rmse"] > 0
    assert "validation_sample" not in version
    assert service.http.get(f"/v1/datasets/{version['dataset']}").json()["rows"] == 80

    epochs = service.http.get(f"{model}/versions/1/epochs").json()["items"]
    assert [epoch["epoch"] for epoch in epochs] == [1, 2, 3, 4, 5]
    assert min(epochs, key=lambda epoch: epoch["validation_loss"])["epoch"] == version["best_epoch"]
    importance = [item["importance"] for item in service.http.get(f"{model}/importance").json()["items"]]
    assert len(importance) == 3
    assert importance == sorted(importance, reverse=True)
    sample = service.http.get(f"{model}/versions/1/validation").json()["items"]
    assert sorted(point["actual"] for point in sample) == sorted(sales()["units"][-16:])


def test_an_inline_table_goes_with_its_last_version(service):
    model = service.train(sales().assign(note=new_name()), QUICK_SPEC)
    dataset = "/v1/datasets/" + service.http.get(f"{model}/versions/1").json()["dataset"]
    assert service.http.delete(dataset).status_code == 409

    assert service.http.delete(model, params={"force": True}).status_code == 204
    assert service.http.get(dataset).status_code == 404


def test_an_imported_checkpoint_is_the_same_model(service, checkpoint):
    model = f"/v1/models/{new_name()}"
    response = service.http.post(f"{model}/versions", content=checkpoint)

    assert response.status_code == 201
    assert response.json() == service.http.get(response.headers["Location"]).json()
    assert (response.json()["dataset"], response.json()["aliases"]) == (None, ["champion"])
    assert service.http.get(f"{model}/versions/latest/checkpoint").content == checkpoint
    assert len(service.http.get(f"{model}/versions/1/epochs").json()["items"]) == 5
    assert service.http.post(f"{model}/predict", json=ROWS).json()["version"] == 1


def test_a_checkpoint_of_several_chunks_is_read_back_whole(service):
    name, checkpoint = new_name(), np.random.default_rng(0).bytes(9 * 2**20)
    lists = {"epochs": [], "importance": [], "validation_sample": []}
    with (
        closing(Database(Settings(database_url=service.database_url))) as database,
        database.write() as session,
    ):
        number = add_version(session, name, lists, checkpoint, None)
        assert load_checkpoint(session, name, number) == checkpoint
        with pytest.raises(NotFound):
            load_checkpoint(session, name, number + 1)
        session.rollback()  # the service is shared, and this is no model


def test_an_import_takes_the_champion_only_if_asked(sqlite_service, checkpoint):
    model = f"/v1/models/{new_name()}"
    imports = [
        sqlite_service.http.post(f"{model}/versions", params={"promote": promote}, content=checkpoint)
        for promote in ("never", "first", "first", "always")
    ]
    assert [reply.json()["aliases"] for reply in imports] == [[], ["champion"], [], ["champion"]]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: b"", "cut short"),
        (lambda file: file[:-9], "cut short"),
        (lambda file: file[:-1] + bytes([file[-1] ^ 1]), "checksum"),
        (lambda file: b"week,units\n2026-01-05,3\n", "not a safetensors file"),
        (lambda file: safetensors.numpy.save({"w": np.zeros(3)}), "not a Leadtime checkpoint"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_leaves_nothing(sqlite_service, checkpoint, spoil, cause):
    model = f"/v1/models/{new_name()}"
    response = sqlite_service.http.post(f"{model}/versions", content=spoil(checkpoint))

    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert sqlite_service.http.get(model).status_code == 404


def test_versions_added_at_once_are_numbered_without_gaps(service, checkpoint):
    name = new_name()
    with ThreadPoolExecutor(8) as pool:
        (model,) = set(pool.map(lambda _: service.add_versions(checkpoint, name=name), range(8)))

    assert numbers(service, model) == [8, 7, 6, 5, 4, 3, 2, 1]
    assert service.http.get(model).json()["aliases"] == {"champion": 1}


def test_a_number_is_never_used_twice(service, checkpoint):
    name = new_name()
    model = service.add_versions(checkpoint, 3, name)
    assert service.http.delete(f"{model}/versions/3").status_code == 204
    assert service.http.get(f"{model}/versions/latest").json()["version"] == 2
    assert numbers(service, service.add_versions(checkpoint, 1, name)) == [4, 2, 1]

    assert service.http.delete(model, params={"force": True}).status_code == 204
    assert numbers(service, service.add_versions(checkpoint, 1, name)) == [5]
    assert len(service.http.get(f"{model}/alias-history").json()["items"]) == 1


def test_what_an_alias_holds_is_not_deleted_by_accident(service, checkpoint):
    model = service.add_versions(checkpoint)
    for path in (model, f"{model}/versions/1"):
        response = service.http.delete(path)
        assert response.status_code == 409
        assert "champion" in response.json()["detail"]

    service.http.delete(f"{model}/aliases/champion")
    assert service.http.delete(f"{model}/versions/1").status_code == 204
    assert service.http.get(model).status_code == 404
    assert service.http.delete(model).status_code == 404


def test_a_model_with_a_live_job_is_deleted_only_by_force(service):
    name = new_name()
    endless = QUICK_SPEC | {"training": {"epochs": 10_000, "patience": 10_000, "batch_size": 1}}
    job = service.submit(name, sales(), endless).json()

    refusal = service.http.delete(f"/v1/models/{name}")
    forced = service.http.delete(f"/v1/models/{name}", params={"force": True})

    assert (refusal.status_code, forced.status_code) == (409, 204)
    assert job["id"] in refusal.json()["detail"]
    assert service.wait(job)["status"] == "cancelled"


def test_a_deleted_version_stops_predicting_at_once(service, checkpoint):
    model = service.add_versions(checkpoint, 2)
    assert service.http.post(f"{model}/versions/2/predict", json=ROWS).status_code == 200
    service.http.delete(f"{model}/versions/2")

    assert service.http.post(f"{model}/versions/2/predict", json=ROWS).status_code == 404
    assert service.http.post(f"{model}/versions/latest/predict", json=ROWS).json()["version"] == 1


@pytest.mark.parametrize("ref", ["0", "2", "01", "9" * 30, "staging"])
def test_an_unknown_ref_names_the_latest_version(service, checkpoint, ref):
    response = service.http.get(f"{service.add_versions(checkpoint)}/versions/{ref}")
    assert response.status_code == 404
    assert "latest is 1" in response.json()["detail"]


def test_lists_are_paged_newest_first(service, checkpoint):
    models = [service.add_versions(checkpoint, count) for count in (1, 1, 5)]

    def pages(path, most):
        found, params = [], {"limit": 2}
        while params.get("cursor", "") is not None and len(found) < most:
            page = service.http.get(path, params=params).json()
            found.append(page["items"])
            params["cursor"] = page["next"]
        return found

    versions = [[item["version"] for item in page] for page in pages(f"{models[-1]}/versions", 9)]
    assert versions == [[5, 4], [3, 2], [1]]
    listed = [f"/v1/models/{item['name']}" for page in pages("/v1/models", 2) for item in page]
    assert listed[:3] == models[::-1]
