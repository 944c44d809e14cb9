import re
from contextlib import closing
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from leadtime.app import create_app
from leadtime.auth.keys import adopt_environment_key, create_first_key, create_key, list_keys, revoke_key
from leadtime.db.engine import Database
from leadtime.db.migrate import migrate_tables
from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.settings import Settings
from tests.support.processes import Service, run_leadtime
from tests.support.sales import ROWS
from tests.support.waiting import wait_until

# Written out here rather than read from the routes' marks, so that a wrong mark fails the test.
# A route that matches neither must need an admin key.
MODEL = r"/models/\{name\}(/versions/\{ref\})?"
PUBLIC = r"GET (/|/dashboard/.*|/docs(/.*)?|/openapi.json|(/v2)?/health/(live|ready))"
PREDICTING = (
    rf"POST /v1{MODEL}/(predict|forecast|orders|evaluate|drift|invocations)"
    rf"|GET /v1{MODEL}/(schema|importance|ping)"
    r"|GET /v1/models/\{name\}/(versions/\{ref\}|forecasts/\{id\})"
    rf"|GET /v2|GET /v2{MODEL}(/ready)?|POST /v2{MODEL}/infer"
)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyed")
    url, admin = f"sqlite:///{folder}/leadtime.db", "an-admin-key-from-the-environment"
    env = {"LEADTIME_ADMIN_KEY": admin, "LEADTIME_LOG_LEVEL": "debug"}
    service = Service(folder, url, "--workers", "0", env=env)
    with closing(Database(Settings(database_url=url))) as database:
        try:
            service.wait_until_ready()
            predict = create_key(database, "shop", "predict")
            yield SimpleNamespace(service=service, database=database, admin=admin, predict=predict)
        finally:
            service.kill()


@pytest.fixture
def database(database_url):
    settings = Settings(database_url=database_url)
    migrate_tables(settings)
    with closing(Database(settings)) as database:
        yield database


def test_every_route_with_no_key_a_wrong_key_and_each_role(keyed):
    app = create_app(Settings(database_url=keyed.service.database_url))
    routes = [(method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods]
    assert len(routes) > 40

    def refusal(method, path, headers):
        response = keyed.service.http.request(method, re.sub(r"\{.*?\}", "x", path), headers=headers)
        assert response.status_code < 500, (method, path)
        return response.status_code if response.status_code in (401, 403) else None

    for method, path in routes:
        route = f"{method} {path}"
        if re.fullmatch(PUBLIC, route):
            expected = [None, None, None, None]
        else:
            expected = [401, 401, None if re.fullmatch(PREDICTING, route) else 403, None]
        callers = [{}, bearer("lt_wrong"), bearer(keyed.predict), bearer(keyed.admin)]
        assert [refusal(method, path, headers) for headers in callers] == expected, route
        if method == "GET":
            assert [refusal("HEAD", path, headers) for headers in callers] == expected, route


def test_a_predict_key_predicts_and_moves_are_signed(keyed, checkpoint):
    http = keyed.service.http
    http.post("/v1/models/shop/versions", content=checkpoint, headers=bearer(keyed.admin))

    assert http.post("/v1/models/shop/predict", json=ROWS, headers=bearer(keyed.predict)).status_code == 200
    moves = http.get("/v1/models/shop/alias-history", headers=bearer(keyed.admin)).json()["items"]
    assert [move["moved_by"] for move in moves] == ["environment"]


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Basic YTpi", b"Bearer \xff\xfe", b"Bearer a b"])
def test_a_malformed_key_is_a_401(keyed, header):
    response = keyed.service.http.get("/v1/models", headers={b"Authorization": header})
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert response.headers["Content-Type"] == "application/problem+json"


def test_the_inference_protocol_gets_its_own_kind_of_error(keyed):
    assert "needs a key" in keyed.service.http.get("/v2/models/shop").json()["error"]


def test_with_a_key_any_host_will_do(keyed):
    headers = {
        "Authorization": f"bearer {keyed.admin}",
        "Host": "forecasts.example",
        "X-Forwarded-For": "::1",
    }
    assert keyed.service.http.get("/v1/models", headers=headers).status_code == 200


def test_keys_are_neither_stored_nor_logged(keyed):
    key = create_key(keyed.database, "secret", "admin")
    assert keyed.service.http.get("/v1/models/none", headers=bearer(key)).status_code == 404
    wait_until(lambda: "/v1/models/none" in keyed.service.log())  # the line follows the reply

    written = b"".join(path.read_bytes() for path in keyed.service.folder.iterdir())
    assert b"/v1/models/none" in written
    assert not [text for text in (key, keyed.admin, keyed.predict) if text.encode() in written]


def test_the_first_key_closes_the_service_for_good(sqlite_url, start_service):
    service = start_service(sqlite_url, "--workers", "0")

    def status(headers=None):
        return service.http.get("/v1/models", headers=headers).status_code

    assert status() == 200
    made = run_leadtime(sqlite_url, "keys", "create", "ops", "--role", "admin")
    key = made.stdout.removesuffix("\n")
    assert made.stderr == f"Made admin key 'ops' in {sqlite_url}\n"
    assert re.fullmatch(r"lt_[\w-]{43}", key)
    wait_until(lambda: status() == 401)
    assert status(bearer(key)) == 200

    assert run_leadtime(sqlite_url, "keys", "revoke", "ops").returncode == 0
    wait_until(lambda: status(bearer(key)) == 401)
    assert status() == 401


def test_the_list_shows_no_key(keyed):
    listed = run_leadtime(keyed.service.database_url, "keys", "list").stdout
    assert re.search(r"^shop +predict ", listed, re.MULTILINE)
    assert keyed.predict not in listed


def test_a_name_is_held_by_one_key_at_a_time(database):
    first = create_key(database, "ops", "admin")
    with pytest.raises(Conflict, match="already a key named 'ops'"):
        create_key(database, "ops", "predict")
    with pytest.raises(Invalid, match="letter or digit"):
        create_key(database, "ops\n", "admin")

    revoke_key(database, "ops")
    with pytest.raises(NotFound):
        revoke_key(database, "ops")
    assert create_first_key(database) is None
    assert create_key(database, "ops", "admin") != first


def test_a_new_environment_key_replaces_the_last_and_a_revoked_one_stays_so(database):
    def in_force():
        return [key.revoked_at is None for key in list_keys(database)]

    for key in ("first", "first", "second"):
        adopt_environment_key(database, key)
    assert in_force() == [True, False]

    adopt_environment_key(database, "first")
    assert in_force() == [True, False]
