"""A webhook on loopback that prints each alert, in place of on-call's phone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from tajo_dagster.cli import output
from tajo_dagster.cli.serving import HOST

MAX_ALERT_BYTES = 100_000


class _Alert(msgspec.Struct):
    title: str
    message: str
    type: str


class _Printer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            size = min(abs(int(self.headers.get("Content-Length", 0))), MAX_ALERT_BYTES)
            alert = msgspec.json.decode(self.rfile.read(size), type=_Alert)
        except ValueError:
            self.send_error(400)
            return
        output.say(f"\n{alert.title}", "bold green" if alert.type == "success" else "bold red")
        for line in alert.message.splitlines():
            output.say(f"  {line}")
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The alert itself is the log."""


@contextmanager
def listening() -> Iterator[str]:
    """Yields its Apprise URL."""
    with ThreadingHTTPServer((HOST, 0), _Printer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"json://{HOST}:{server.server_port}/"
        finally:
            server.shutdown()
