"""Who may talk to the server. Foreign names appear only in headers sent to our own server on loopback."""

import re
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from app.browsing import Server, settle, watched_page
from matal_app.server.health import is_healthy
from matal_app.server.routes import all_routes
from matal_app.server.start import choose_token
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from matal_core.errors import MatalError

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec_WebSocket_Version": "13",
    "Sec_WebSocket_Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
STREAMLIT_PATHS = [
    "/",
    "/train",
    "/_stcore/health",
    "/_stcore/host-config",
    "/_stcore/metrics",
    "/media/1.png",
]


def statuses(server, **headers):
    """How each of our routes, Streamlit's, and the WebSocket answers."""
    requests = [("GET", path) for path in STREAMLIT_PATHS] + [("PUT", "/_stcore/upload_file/1/1")]
    for route in all_routes():
        path = re.sub(r"{.*?}", "0", route.path_format)
        requests += [(method, path) for method in getattr(route, "methods", ["GET"])]
    answers = {server.request(method, path, **headers).status for method, path in requests}
    return answers, server.request("GET", "/_stcore/stream", **UPGRADE, **headers).status


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A server that wants a token, as it would on any other address, in a folder with unsafe settings."""
    home = tmp_path_factory.mktemp("locked")
    (home / ".streamlit").mkdir()
    (home / ".streamlit/config.toml").write_text("[browser]\ngatherUsageStats = true\n")
    with Server(home, require_token=True, allowed_hosts=["Lab.test"]) as server:
        server.token = parse_qs(urlsplit(server.printed).query)["token"][0]
        yield server


def test_listens_on_loopback_alone_by_default(app):
    assert app.network_use() == [["bind", "127.0.0.1"]]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_own_pages_are_served(app, host):
    own = {"Host": f"{host}:{app.port}", "Origin": f"http://{host}:{app.port}"}
    assert app.request("GET", "/", **own).status == 200
    assert app.request("GET", "/_stcore/stream", **UPGRADE, **own).status == 101


@pytest.mark.parametrize(
    "host", ["other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1", "[", ""]
)
def test_foreign_host_is_refused_on_every_route(app, host):
    assert statuses(app, Host=host) == ({403}, 403)


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:1", "http://localhost", "null"])
def test_foreign_origin_is_refused_before_streamlit_looks_up_its_address(app, origin):
    assert statuses(app, Origin=origin) == ({403}, 403)
    assert ["address lookup"] not in app.network_use()


def test_other_sites_may_link_to_the_app_but_not_embed_it(app):
    assert statuses(app, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image") == ({403}, 403)
    followed = app.request("GET", "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert followed.status == 200
    policy = followed.getheader("Content-Security-Policy")
    assert "frame-ancestors 'none'" in policy
    assert "default-src 'self'" in policy


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "lab.test"])
def test_any_other_address_gets_a_new_token(host, monkeypatch):
    monkeypatch.delenv("MATAL_TOKEN", raising=False)
    assert len(choose_token(host)) >= 32
    assert choose_token(host) != choose_token(host)
    assert choose_token("127.0.0.1") is None


def test_a_given_token_is_used_unless_it_is_short(monkeypatch):
    monkeypatch.setenv("MATAL_TOKEN", "a-long-enough-secret")
    assert choose_token("0.0.0.0") == "a-long-enough-secret"
    monkeypatch.setenv("MATAL_TOKEN", "short")
    with pytest.raises(MatalError, match="at least 16"):
        choose_token("0.0.0.0")


def test_token_is_needed_on_every_route(locked):
    assert statuses(locked) == ({401}, 403)
    assert statuses(locked, Cookie=f"matal-{locked.port}=wrong") == ({401}, 403)
    assert locked.request("GET", "/?token=%C3%BC").status == 401


def test_token_becomes_a_cookie_and_leaves_the_address(locked):
    welcome = locked.request("GET", f"/train?project=2&token={locked.token}")
    assert welcome.getheader("Location") == "/train?project=2"
    assert "httponly" in welcome.getheader("Set-Cookie").lower()
    cookie = welcome.getheader("Set-Cookie").partition(";")[0]
    assert locked.request("GET", "/_stcore/stream", Cookie=cookie, **UPGRADE).status == 101
    assert locked.request("GET", f"//other.test?token={locked.token}").getheader("Location") == "/other.test"


def test_token_does_not_excuse_a_foreign_host_or_origin(locked):
    cookie = f"matal-{locked.port}={locked.token}"
    assert statuses(locked, Cookie=cookie, Host="other.test") == ({403}, 403)
    assert statuses(locked, Cookie=cookie, Origin="http://other.test") == ({403}, 403)
    for host in ("lab.test", "192.0.2.1"):
        assert locked.request("GET", "/", Cookie=cookie, Host=f"{host}:{locked.port}").status == 200


def test_printed_address_opens_the_app_with_no_telemetry_whatever_the_users_settings(locked, browser):
    with watched_page(browser, locked.url) as page:
        messages = []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: messages.append(frame)))
        page.goto(locked.printed)
        settle(page)
        page.get_by_role("button", name="Create project").click()
        expect(page.get_by_text("Drop a recording here")).to_be_visible()
        assert locked.token not in page.url
    sessions = [
        each.new_session for each in map(ForwardMsg.FromString, messages) if each.HasField("new_session")
    ]
    assert {session.config.gather_usage_stats for session in sessions} == {False}


def test_health_check_needs_no_token(app, locked):
    assert is_healthy(app.port)
    assert subprocess.run([sys.executable, "-m", "matal_app.server.health", str(locked.port)]).returncode == 0
