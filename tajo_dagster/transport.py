"""What both vendors' clients share: bounded replies, no redirects, errors that leak nothing."""

import io
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import msgspec
import requests
from urllib3.exceptions import ConnectTimeoutError

from tajo_dagster.errors import RetryError, StopError, TajoError

MAX_REPLY_BYTES = 64 << 20
TIMEOUT = (10.0, 60.0)
READ_RETRY_WAITS = (0.5, 2.0)

T = TypeVar("T")
Sleep = Callable[[float], object]


class NoReplyError(RetryError):
    def __init__(self, vendor: str, cause: str, *, was_sent: bool) -> None:
        super().__init__(f"{vendor} did not answer ({cause}). Check its status and the network.")
        self.was_sent = was_sent


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class _CheckedBody(io.BytesIO):
    """Runs a check as the body goes out, the last moment at which a write can be held back."""

    def __init__(self, body: bytes, check: Callable[[], None]) -> None:
        super().__init__(body)
        self._check = check

    def read(self, size: int | None = -1, /) -> bytes:
        rest = super().read()
        if rest:
            self._check()
        return rest


class Http:
    def __init__(
        self, vendor: str, sleep: Sleep = time.sleep, timeout: tuple[float, float] = TIMEOUT
    ) -> None:
        self.vendor = vendor
        self.sleep = sleep
        self.timeout = timeout
        self.requests = 0
        self.session = requests.Session()
        self._date = ""
        self._counting = threading.Lock()

    def now(self) -> datetime:
        """The vendor's clock at its last reply. The worker's own clock decides nothing."""
        try:
            return parsedate_to_datetime(self._date)
        except ValueError:
            raise RetryError(
                f"{self.vendor}'s reply had no Date header, so its clock is unknown. "
                "Check for a proxy that strips it."
            ) from None

    def open(self, method: str, url: str, **options: Any) -> requests.Response:
        with self._counting:
            self.requests += 1
        try:
            return self.session.request(
                method, url, timeout=self.timeout, allow_redirects=False, stream=True, **options
            )
        except requests.RequestException as error:
            # The error's own text holds the URL, which may hold an email or a signature.
            reason = getattr(error.args[0], "reason", None) if error.args else None
            was_sent = not isinstance(reason, ConnectTimeoutError)
            raise NoReplyError(self.vendor, type(error).__name__, was_sent=was_sent) from None

    def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        *,
        body: object = None,
        params: Mapping[str, Any] | None = None,
        last_check: Callable[[], None] | None = None,
    ) -> Reply:
        data: Any = None if body is None else msgspec.json.encode(body)
        if data and last_check:
            data = _CheckedBody(data, last_check)
        headers = {**headers, "Content-Type": "application/json", "Accept": "application/json"}
        with self.open(method, url, headers=headers, data=data, params=params) as response:
            if response.is_redirect:
                raise StopError(
                    f"{self.vendor} answered with a redirect, which Tajo never follows with "
                    "credentials. Check the shop and base_url in the workspace file."
                )
            reply = Reply(response.status_code, response.headers, self._read(response))
        self._date = reply.headers.get("Date", "")
        return reply

    def _read(self, response: requests.Response) -> bytes:
        chunks, size = [], 0
        try:
            for chunk in response.iter_content(1 << 20):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    limit = f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB"
                    raise NoReplyError(self.vendor, limit, was_sent=True)
        except requests.RequestException as error:
            raise NoReplyError(self.vendor, type(error).__name__, was_sent=True) from None
        return b"".join(chunks)

    def decode(self, body: bytes | msgspec.Raw, shape: type[T], error: type[TajoError]) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except RecursionError:
            problem = "it is nested deeper than Python's recursion limit"
        except (msgspec.DecodeError, UnicodeDecodeError) as cause:
            # Only the path: the rest of the message may quote a customer's value.
            _, _, path = str(cause).rpartition(" - at ")
            problem = f"unexpected content at {path}" if path.startswith("`$") else "wrong shape"
        raise error(f"{self.vendor}'s reply is unreadable: {problem}.")

    def close(self) -> None:
        self.session.close()
