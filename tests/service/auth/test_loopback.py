import pytest

from leadtime.auth.loopback import check_local
from leadtime.errors import Forbidden


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:8000"},
        {"Host": "LOCALHOST"},
        {"Host": "[::1]:8000"},
        {"Host": "localhost:8000", "Origin": "http://localhost:8000"},
    ],
)
def test_this_machine_needs_no_key(sqlite_service, headers):
    assert sqlite_service.http.get("/v1/models", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example"},
        {"Host": "127.0.0.1.shop.example:8000"},
        {"Host": "shop.example", "Origin": "http://shop.example"},
        {"Origin": "https://shop.example"},
        {"Origin": "null"},
        {"Host": "localhost:8000", "Origin": "http://localhost:3000"},
        {"X-Forwarded-For": "192.0.2.7"},
        {"Forwarded": "for=192.0.2.7"},
    ],
)
def test_a_foreign_host_origin_or_proxy_is_refused(sqlite_service, headers):
    for method, path in (("GET", "/v1/models"), ("POST", "/v1/models/x/predict"), ("GET", "/metrics")):
        response = sqlite_service.http.request(method, path, headers=headers)
        assert response.status_code == 403
        assert "leadtime keys create" in response.json()["detail"]


@pytest.mark.parametrize("client", [("192.0.2.7", 5000), ("::ffff:192.0.2.7", 5000), None])
def test_another_machine_is_refused_whatever_it_says_its_host_is(client):
    with pytest.raises(Forbidden, match="only its own machine"):
        check_local({"client": client, "headers": [(b"host", b"localhost")]})
