"""What each of Shopify's refusals means. Its own words are read here and never repeated."""

from typing import Any

import msgspec

from tajo_dagster.errors import StopError, TajoError, UnreadableError

_LASTING = {
    401: "Shopify refused the access token (401). Check the credentials that the workspace "
    "file names, and that the app is still installed.",
    402: "The shop is frozen for non-payment (402). Its owner must settle Shopify's bill.",
    403: "Shopify refused the request (403). Check the app's IP allowlist and its installation.",
    404: "Shopify knows no such shop (404). Check the shop and base_url in the workspace file.",
    423: "Shopify has locked the shop (423). Its owner must contact Shopify's support.",
    430: "Shopify rejected the request as possibly malicious (430). Wait, and if it lasts, "
    "contact Shopify's support.",
}


class DeniedError(StopError):
    def __init__(self) -> None:
        super().__init__(
            "Shopify denied access to some of the data. Approve the app for protected customer "
            "data (name, email, phone and address) under Dev Dashboard > Settings > Access "
            "requests, and check its scopes: read_customers, read_orders, read_products."
        )


class BadReadError(UnreadableError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The shop was unreadable: {cause}. The next run reads again from the last clean "
            "position. If this lasts, check Shopify's status and the network."
        )


class UnavailableError(BadReadError):
    """Worth asking again. `slow` means that a smaller page may help."""

    def __init__(self, cause: str, *, slow: bool = False) -> None:
        super().__init__(cause)
        self.slow = slow


class ThrottledError(BadReadError):
    pass


class TooCostlyError(BadReadError):
    pass


class InvalidCursorError(BadReadError):
    pass


class BrokenExportError(BadReadError):
    pass


class _Extensions(msgspec.Struct):
    code: Any = None


class Problem(msgspec.Struct):
    message: str = ""
    extensions: _Extensions | None = None


def status_error(status: int) -> TajoError:
    if status in _LASTING:
        return StopError(_LASTING[status])
    cause = f"Shopify answered with status {status}"
    if status == 429 or status >= 500:
        return UnavailableError(cause, slow=status == 504)
    return BadReadError(cause)


def query_error(errors: list[Problem] | str | dict[str, Any]) -> TajoError:
    """For `errors` in a 200. A denied field reads like an empty one, so the data never counts."""
    problems = errors if isinstance(errors, list) else [Problem(str(errors))]
    codes = [problem.extensions.code for problem in problems if problem.extensions]
    text = " ".join(problem.message for problem in problems).lower()
    if "ACCESS_DENIED" in codes or "not approved" in text or "access denied" in text:
        return DeniedError()
    if "THROTTLED" in codes:
        return ThrottledError("Shopify kept throttling the app")
    if "MAX_COST_EXCEEDED" in codes:
        return TooCostlyError("even the smallest page is over Shopify's cost limit")
    if "TIMEOUT" in codes:
        return UnavailableError("the query timed out at Shopify", slow=True)
    if "cursor" in text:
        return InvalidCursorError("Shopify no longer accepts the page cursor")
    return BadReadError("Shopify reported errors in its reply")
