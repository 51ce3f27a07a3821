"""The sandbox as a process of its own, steered through its control endpoints."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import requests

from benchmarks.peers.vendors import Vendors


class Shop:
    def __init__(self, details: dict[str, str]) -> None:
        self.details = details
        self.vendors = Vendors(details)
        self._http = requests.Session()
        self._http.trust_env = False
        self._lifetimes = count(86_400)

    def get(self, endpoint: str) -> Any:
        return self._call("GET", endpoint, None)

    def post(self, endpoint: str, **body: object) -> Any:
        return self._call("POST", endpoint, body)

    def forget_export(self) -> None:
        """The sandbox reuses its last export until a setting changes, which would flatter whoever
        comes second. Nobody here uses a token that expires, so this setting has no other effect.
        """
        self.post("settings", shopify={"token_lifetime": next(self._lifetimes)})

    def _call(self, method: str, endpoint: str, body: Any) -> Any:
        reply = self._http.request(method, f"{self.details['control_url']}/{endpoint}", json=body)
        reply.raise_for_status()
        return reply.json()


@contextmanager
def serve(**sizes: int) -> Iterator[Shop]:
    options = [f"--{name}={size}" for name, size in sizes.items()]
    command = [sys.executable, "-m", "tajo_dagster.sandbox", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Shop(json.loads(process.stdout.readline()))
        finally:
            process.kill()
