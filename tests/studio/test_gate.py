"""Who gets in, over real HTTP."""

import http.client
import re
import socket
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode, urlsplit

import pytest

from bench.browser import running_studio
from dagengine.access import Accounts
from dagengine.interfaces.studio.routes import MAX_UPLOAD_BYTES

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        server_port = free.getsockname()[1]
    with running_studio(folder, "--allow-host", "studio.test", "--server-port", str(server_port)) as studio:
        yield Site(studio, Accounts(folder / "config"), server_port)


class CookieWithKey(str):
    """`Site.ask` adds its key to the address, as the studio's pages do."""


class Site:
    def __init__(self, studio, accounts, server_port):
        self.link, self.url, self.accounts, self.server_port = studio.link, studio.url, accounts, server_port
        self.owner = self.cookie(self.ask("GET", studio.link.removeprefix(studio.url)))

    def ask(self, method, path, body=None, **headers):
        if key := getattr(headers.get("Cookie"), "key", None):
            path += ("&" if "?" in path else "?") + key
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def log_in(self, user, password):
        return self.ask("POST", "/login", urlencode({"user": user, "password": password}), Origin=self.url)

    def cookie(self, response):
        assert "httponly" in response.headers["set-cookie"].lower()
        cookie = CookieWithKey(response.headers["set-cookie"].partition(";")[0])
        cookie.key = urlsplit(response.headers["location"]).query
        return cookie


def test_nothing_is_served_without_a_login(site):
    for path in ("/", "/queries", "/download/0", "/nowhere", "/_nicegui_ws/socket.io/?EIO=4&transport=polling"):
        assert site.ask("GET", path).headers["location"] == "/login"
    assert site.ask("POST", "/upload?name=a", b"a", Origin=site.url).status == 401
    assert site.ask("GET", SOCKET, Origin=site.url, **UPGRADE).status == 403
    for refused in (site.ask("GET", "/login?token=%C3%A9"), site.log_in("nobody", "password")):
        assert 'role="alert"' in refused.text
        assert "set-cookie" not in refused.headers


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("studio.test", 200), ("other.test", 403), ("[", 403)]
)
def test_the_host_must_be_ours(site, host, status):
    assert site.ask("GET", "/reports", Cookie=site.owner, Host=host).status == status


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:1", "null", None])
def test_another_origin_can_neither_post_nor_open_the_websocket(site, origin):
    headers = {"Cookie": site.owner} | ({"Origin": origin} if origin else {})
    assert site.ask("POST", "/upload?name=a", b"a", **headers).status == 403
    assert site.ask("GET", SOCKET, **headers, **UPGRADE).status == 403


def test_our_own_origin_can(site):
    headers = {"Cookie": site.owner, "Origin": site.url}
    assert site.ask("POST", "/upload?name=../a.csv", b"a", **headers).status == 200
    assert site.ask("GET", SOCKET, **headers, **UPGRADE).status == 101


def test_what_another_port_receives_gives_no_access(site, browser):
    received = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers)
            self.send_error(404)

    page = browser.page
    browser.open(site.link)
    page.goto(f"{site.url}/database?database=default#top")
    page.wait_for_function("window.did_handshake")
    assert page.url == f"{site.url}/database?database=default#top"
    key = page.evaluate("localStorage.getItem('key')")
    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        Thread(target=neighbour.serve_forever, daemon=True).start()
        with page.expect_navigation():
            page.evaluate(f"location.assign('http://127.0.0.1:{neighbour.server_port}/')")
        neighbour.shutdown()
    assert key not in str(received[0]) and page.evaluate("localStorage.length") == 0
    headers = {"Cookie": received[0]["Cookie"], "Origin": site.url}
    for path in (
        "/",
        "/queries",
        "/reports?key=",
        "/download/0",
        f"/?{site.owner.key}",
        SOCKET.replace("websocket", "polling"),
    ):
        assert site.ask("GET", path, **headers).headers["location"] == "/login"
    shell = site.ask("GET", "/queries", Accept="text/html", **headers).text
    assert key not in shell and "client_id" not in shell
    for path in ("/upload?name=a", "/complete", "/logout"):
        assert site.ask("POST", path, b"{}", **headers).status == 401
    others_page = re.search(r"client_id.: .([\w-]+)", site.ask("GET", "/reports", Cookie=site.owner).text)[1]
    for path in (SOCKET, f"{SOCKET}&client_id={others_page}"):
        assert site.ask("GET", path, **headers, **UPGRADE).status == 403
    page.go_back()
    page.wait_for_function("window.did_handshake")
    page.evaluate("localStorage.clear()")
    page.goto(f"{site.url}/queries")
    browser.sees(browser.button("Log in"))


def test_another_site_may_link_but_not_embed(site):
    ask = lambda kind: site.ask("GET", "/", Cookie=site.owner, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest=kind)  # noqa: E731
    assert [ask(kind).status for kind in ("document", "iframe", "script")] == [200, 403, 403]
    assert "frame-ancestors 'none'" in ask("document").headers["content-security-policy"]


def test_a_large_upload_is_refused_before_it_is_sent(site):
    headers = {"Cookie": site.owner, "Origin": site.url, "Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    response = site.ask("POST", "/upload?name=a.csv", **headers)
    assert (response.status, "1 GiB" in response.text) == (413, True)


def test_a_login_ends_on_logout_and_with_its_password(site):
    site.accounts.add("maria", "first password")
    first, second = (site.cookie(site.log_in("maria", "first password")) for _ in range(2))
    site.ask("POST", "/logout", Cookie=first, Origin=site.url)
    assert [site.ask("GET", "/reports", Cookie=cookie).status for cookie in (first, second)] == [303, 200]
    site.accounts.set_password("maria", "second password")
    assert site.ask("GET", "/reports", Cookie=second).status == 303


def test_the_server_shares_the_login_and_a_user_sees_only_what_is_granted(site):
    from impala.dbapi import connect

    accounts = site.accounts
    login = {"user": accounts.owner, "password": accounts.owner_password(), "auth_mechanism": "PLAIN"}
    with connect("127.0.0.1", site.server_port, **login) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE payroll (salary INT)")
    accounts.add("guest", "guest password")
    guest = site.cookie(site.log_in("guest", "guest password"))
    asked = '{"before": "select sal", "after": " from payroll", "database": "default"}'
    for cookie, sees in ((site.owner, True), (guest, False)):
        completed = site.ask(
            "POST", "/complete", asked, Cookie=cookie, Origin=site.url, Content_Type="application/json"
        )
        pages = [site.ask("GET", path, Cookie=cookie) for path in ("/queries", "/database?table=payroll")]
        assert ["salary" in response.text for response in (completed, *pages)] == [sees] * 3
        assert ("/warehouse" in site.ask("GET", "/settings", Cookie=cookie).text) == sees
