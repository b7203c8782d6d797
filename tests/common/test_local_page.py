import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from common.errors import InputError
from common.pages.guard import guarded, guarded_server, listen


@pytest.fixture
def client():
    page = FastAPI()
    page.get("/")(lambda: "page")
    page.api_route("/api", methods=["GET", "POST"])(lambda: "answer")
    return TestClient(guarded(page, "token"), base_url="http://127.0.0.1:8157")


def test_the_printed_address_is_answered_even_as_a_link_from_elsewhere(client):
    response = client.get("/token", headers={"sec-fetch-site": "cross-site"})
    assert response.json() == "page"
    assert "default-src 'self'" in response.headers["content-security-policy"]
    assert client.post("/token/api", headers={"origin": "http://127.0.0.1:8157"}).json() == "answer"


@pytest.mark.parametrize("path", ["/", "/api", "/toke/api", "/tokens/api", "/é/api"])
def test_nothing_is_answered_without_the_token(client, path):
    for response in (client.get(path), client.post(path)):
        assert response.status_code == 403
        assert "lacks the token" in response.json()["detail"]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.invalid:8157"},
        {"host": "127.0.0.1.example.invalid"},
        {"origin": "http://example.invalid"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    assert client.get("/token/api", headers=headers).status_code == 403
    assert client.post("/token/api", headers=headers).status_code == 403


def test_each_start_has_its_own_token_on_a_port_of_this_machine():
    with listen(0) as listening:
        host, port = listening.getsockname()
        first, second = (guarded_server(FastAPI(), listening)[0] for _ in range(2))
        with pytest.raises(InputError, match="choose another --port"):
            listen(port)
    assert host == "127.0.0.1"
    assert first.startswith(f"http://127.0.0.1:{port}/")
    assert first != second
