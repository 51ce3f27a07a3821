"""A loopback HTTP server that starts and stops at once."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from .clock import Clock
from .wire import Reply, Request, json_reply

HOST = "127.0.0.1"
MAX_BODY = 64 * 2**20
JOINED_WRITE = 2**20  # a larger body is sent from where it lies, without a copy


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self, vendor: str, port: int, clock: Clock, serve: Callable[[Request], Reply | None]
    ) -> None:
        self.vendor, self.clock, self.serve = vendor, clock, serve
        self.connections: set[socket.socket] = set()
        self._stopping = False
        super().__init__((HOST, port), _Handler)
        self.url = f"http://{HOST}:{self.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._accept, name=f"sandbox-{vendor}", daemon=True)
        self._thread.start()

    def server_bind(self) -> None:
        # HTTPServer's own version looks the host name up, which can take seconds.
        socketserver.TCPServer.server_bind(self)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().shutdown_request(request)

    def stop(self) -> None:
        self._stopping = True
        with socket.create_connection(self.socket.getsockname()):  # wakes the accept loop
            self._thread.join()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Paths hold emails, so nothing is printed."""

    def _answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        declared = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not declared.isdecimal():
            return self._refuse(411, "Send a Content-Length.")
        if int(declared) > MAX_BODY:
            return self._refuse(413, f"The body is over {MAX_BODY} bytes.")
        body = self.rfile.read(int(declared))
        if len(body) < int(declared):
            return self._send(None)
        path, _, query = self.path.partition("?")
        request = Request(self.server.vendor, self.command, path, parse_qs(query), headers, body)
        return self._send(self.server.serve(request))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _refuse(self, status: int, message: str) -> None:
        self.close_connection = True
        self._send(json_reply(status, {"message": message}))

    def _send(self, reply: Reply | None) -> None:
        if reply is None or reply.cut_after is not None:
            self.close_connection = True
        if reply is None:
            return
        headers = {
            "Date": formatdate(self.server.clock.time(), usegmt=True),
            "Content-Length": str(len(reply.body)),
        } | reply.headers
        reason = self.responses.get(reply.status, ("Unknown",))[0]
        lines = [f"HTTP/1.1 {reply.status} {reason}", *(f"{k}: {v}" for k, v in headers.items())]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        body = memoryview(reply.body)[: reply.cut_after]
        self.connection.sendall(head + body[:JOINED_WRITE])
        if len(body) > JOINED_WRITE:
            self.connection.sendall(body[JOINED_WRITE:])
