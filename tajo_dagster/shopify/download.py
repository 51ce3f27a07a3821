"""An export's file, streamed in blocks of whole lines, and resumed when the connection drops."""

from collections.abc import Iterator
from contextlib import suppress

from requests import PreparedRequest
from urllib3.exceptions import HTTPError

from tajo_dagster.shopify.client import Shopify
from tajo_dagster.shopify.failures import BrokenExportError
from tajo_dagster.transport import READ_RETRY_WAITS, Http, NoReplyError

CHUNK_BYTES = 256 << 10
MAX_LINE_BYTES = 4 << 20


def blocks(client: Shopify, url: str | None, start: int, size: int) -> Iterator[bytes]:
    """The bytes from `start`, where a line begins, up to `size`, where the file must end."""
    if url is None and size == 0:
        return
    if not url or not url.startswith(("https://", f"{client.url}/")):
        raise BrokenExportError("the export has no https address")
    unfinished = b""
    for chunk in _chunks(client.http, url, start, size):
        end = chunk.rfind(b"\n") + 1
        if len(unfinished) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
            limit = f"{MAX_LINE_BYTES >> 20} MB"
            raise BrokenExportError(f"a line of the export is over the limit of {limit}")
        if end:
            yield unfinished + memoryview(chunk)[:end]
            unfinished = b""
        unfinished += chunk[end:]
    if unfinished:
        yield unfinished


def _chunks(http: Http, url: str, offset: int, size: int) -> Iterator[bytes]:
    waits = iter(READ_RETRY_WAITS)
    while offset < size:
        before = offset
        with suppress(NoReplyError, HTTPError):
            for chunk in _stream(http, url, offset):
                offset += len(chunk)
                if offset > size:
                    raise BrokenExportError("the export is longer than Shopify said")
                yield chunk
        if offset > before:
            waits = iter(READ_RETRY_WAITS)
        elif wait := next(waits, None):
            http.sleep(wait)
        else:
            raise BrokenExportError(f"the export's download stopped at byte {offset} of {size}")


def _stream(http: Http, url: str, offset: int) -> Iterator[bytes]:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    with http.open("GET", url, headers=headers, auth=_anonymous) as response:
        status = response.status_code
        if status == 429 or status >= 500:
            return
        if status not in (200, 206):
            raise BrokenExportError(f"the export's download was answered with status {status}")
        span = response.headers.get("Content-Range", "")
        if status == 206 and not span.startswith(f"bytes {offset}-"):
            raise BrokenExportError("the export's download went on at the wrong byte")
        skip = offset if status == 200 else 0
        # Undecoded reads keep the bytes that came before a cut.
        while chunk := response.raw.read(CHUNK_BYTES, decode_content=False):
            if skip < len(chunk):
                yield chunk[skip:]
            skip = max(0, skip - len(chunk))


def _anonymous(request: PreparedRequest) -> PreparedRequest:
    """Given as `auth`, it also keeps requests from looking in netrc."""
    request.headers.pop("Cookie", None)
    return request
