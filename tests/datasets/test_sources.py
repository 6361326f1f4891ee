import hashlib
import io
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mmlib.cli.main import main
from mmlib.core.errors import DataError
from mmlib.datasets import sources
from mmlib.datasets.sources import Source, fetch_file

CONTENT = b"0123456789" * 5000


def zipped(top, files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{top}/{name}", content)
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(503 if self.server.requests <= self.server.failures else self.server.status)
        self.send_header("Content-Length", str(len(self.server.body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(empty_cache, monkeypatch):
    """A loopback server that stands at the public address of two listed files."""
    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.body, httpd.status, httpd.withheld, httpd.requests, httpd.failures = CONTENT, 200, 0, 0, 0
    httpd.base = f"http://127.0.0.1:{httpd.server_port}"
    line = f"{hashlib.sha256(b'picture').hexdigest()}  images/a\n"
    listed = [
        Source("toy/a.bin", f"{httpd.base}/public", hashlib.sha256(CONTENT).hexdigest()),
        Source("packed/a.zip", f"{httpd.base}/archive", hashlib.sha256(line.encode()).hexdigest(), "images/"),
    ]
    monkeypatch.setattr(sources, "sources", lambda: {source.file: source for source in listed})
    monkeypatch.setattr(sources, "RETRIES", 0)
    monkeypatch.delenv("MMLIB_MIRROR", raising=False)
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once(server, capsys):
    assert not sources.at_hand("toy")
    assert main(["fetch", "toy"]) == 0
    assert "1 files" in capsys.readouterr().out
    assert fetch_file("toy/a.bin").read_bytes() == CONTENT
    assert server.requests == 1
    assert sources.at_hand("toy")


def test_a_download_is_tried_again(server, monkeypatch):
    monkeypatch.setattr(sources, "RETRIES", 1)
    server.failures = 1
    assert fetch_file("toy/a.bin").read_bytes() == CONTENT


@pytest.mark.parametrize("expected", ["", "figures"])
def test_a_download_shows_a_bar_except_under_nbval(server, monkeypatch, capsys, expected):
    monkeypatch.setenv("MMLIB_EXPECTED", expected)
    fetch_file("toy/a.bin")
    shown = capsys.readouterr().err
    assert shown == "" if expected else "100%" in shown


def test_a_file_that_the_cache_cannot_take_is_still_downloaded_once(server, empty_cache, capsys):
    empty_cache.write_text("a file, so no folder can be made here")
    assert fetch_file("toy/a.bin").read_bytes() == fetch_file("toy/a.bin").read_bytes() == CONTENT
    assert server.requests == 1 and capsys.readouterr().err.count("Cannot write to the cache") == 1
    assert main(["fetch", "toy"]) == 2  # storing is all that this command is for


def test_runs_can_share_a_cache(server, empty_cache):
    with ThreadPoolExecutor(6) as pool:
        contents = set(pool.map(lambda _: fetch_file("toy/a.bin").read_bytes(), range(6)))
    assert contents == {CONTENT}
    assert len(files_in(empty_cache)) == 1


@pytest.mark.parametrize(
    "fault", [{"body": CONTENT[:99], "withheld": 900}, {"body": CONTENT[:99]}, {"body": CONTENT[::-1]}, {"status": 404}]
)
def test_a_bad_download_names_file_address_and_remedy_and_leaves_nothing(server, empty_cache, fault):
    vars(server).update(fault)
    with pytest.raises(DataError, match=f"toy/a.bin from {server.base}/public.*MMLIB_MIRROR"):
        fetch_file("toy/a.bin")
    assert files_in(empty_cache) == []


@pytest.mark.parametrize("listening", [False, True])
def test_a_refusing_or_silent_host_gives_one_message(server, monkeypatch, capsys, listening):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        monkeypatch.setenv("MMLIB_MIRROR", f"http://127.0.0.1:{own.getsockname()[1]}/")
        assert main(["fetch", "toy"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "/toy/a.bin" in message


def test_a_folder_mirror_is_checked_too(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MMLIB_MIRROR", str(tmp_path))
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/a.bin").write_bytes(CONTENT[1:])
    with pytest.raises(DataError, match="SHA-256"):
        fetch_file("toy/a.bin")
    (tmp_path / "toy/a.bin").write_bytes(CONTENT)
    assert fetch_file("toy/a.bin").read_bytes() == CONTENT
    assert server.requests == 0


def test_an_archive_is_judged_by_its_members(server):
    for server.body in (zipped("top", {"images/a": b"other"}), b"not an archive"):
        with pytest.raises(DataError, match="packed/a.zip"):
            fetch_file("packed/a.zip")
    server.body = zipped("any-top", {"README": b"extra", "images/a": b"picture"})
    assert fetch_file("packed/a.zip").read_bytes() == server.body
