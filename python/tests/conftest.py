"""What the tests share: generated arrays, and a web server on loopback."""

import hashlib
import http.server
import sys
import threading
import time
import urllib.parse
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "interop"))


class Ranges(http.server.BaseHTTPRequestHandler):
    """Serves ranges of files. A name that starts with `secret` needs the word `sesame`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep(self.server.delay)
        self.server.answered += 1
        path = self.server.folder / Path(urllib.parse.urlsplit(self.path).path).name
        if path.name.startswith("secret") and "sesame" not in self.path + str(self.headers):
            return self.send_error(403)
        if not path.exists():
            return self.send_error(404)
        data = path.read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = data[first : last + 1]
        self.send_response(206)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        server.folder, server.delay, server.answered = tmp_path, 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
