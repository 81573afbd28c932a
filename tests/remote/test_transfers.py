"""Large and interrupted transfers."""

import http.client
import os
import threading
import tracemalloc
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from formats.errors import HiveError
from formats.stores.store import Entry, guarded
from planner.settings import Settings
from planner.settings.stores import store_for


@pytest.fixture
def proxy(bucket):
    """A store behind a proxy that sends at most `most` bytes of an answer, and fails each DELETE."""
    state = SimpleNamespace(most=None, after_get=lambda: None, deletes=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            upstream = http.client.HTTPConnection(bucket.endpoint.removeprefix("http://"))
            upstream.request(self.command, self.path, headers=dict(self.headers))
            answer = upstream.getresponse()
            body = answer.read()
            upstream.close()
            if self.command == "GET":
                state.after_get()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: state.most])

        do_HEAD = do_GET

        def do_DELETE(self):
            state.deletes += 1
            self.send_response_only(503)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        endpoint = {"fs.s3a.endpoint": f"http://127.0.0.1:{server.server_port}"}
        state.store = store_for(bucket.url, Settings(bucket.settings | endpoint))
        yield state
        server.shutdown()


def test_a_download_goes_on_from_where_it_was_cut(bucket, proxy, tmp_path):
    bucket.put("file", data := os.urandom(9 << 20))
    proxy.most = 1 << 20
    proxy.store.download(f"{bucket.url}/file", str(tmp_path / "file"))
    assert (tmp_path / "file").read_bytes() == data


def test_a_download_that_gets_nowhere_or_meets_another_version_fails(bucket, proxy, tmp_path):
    bucket.put("file", bytes(2 << 20))
    proxy.most = 0
    with pytest.raises(HiveError, match="Cannot read"):
        proxy.store.download(f"{bucket.url}/file", str(tmp_path / "file"))
    proxy.most, proxy.after_get = 1 << 20, lambda: bucket.put("file", b"x" * (2 << 20))
    with pytest.raises(HiveError, match="another program replaced it"):
        proxy.store.download(f"{bucket.url}/file", str(tmp_path / "file"))


def test_a_change_is_not_tried_again_once_the_guard_objects(bucket, proxy):
    def check():
        if proxy.deletes:
            raise HiveError("The locks are lost.")

    with guarded(check), pytest.raises(HiveError, match="locks are lost"):
        proxy.store.delete(Entry(f"{bucket.url}/file", False, 0, ()))
    assert proxy.deletes == 1


def test_an_upload_holds_only_a_few_parts(bucket, tmp_path):
    with open(tmp_path / "file", "wb") as file:
        file.truncate(128 << 20)
    store = store_for(bucket.url, Settings(bucket.settings))
    store.find(bucket.url)
    tracemalloc.start()
    try:
        store.upload(str(tmp_path / "file"), f"{bucket.url}/file")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert store.find(f"{bucket.url}/file").size == 128 << 20
    assert peak < 96 << 20
