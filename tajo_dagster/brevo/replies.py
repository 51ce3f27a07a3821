"""Sorts Brevo's error replies by the response they need. Their text is never passed on."""

import re
from contextlib import suppress

import msgspec

from tajo_dagster.errors import RejectedError, RetryError, StopError, TajoError
from tajo_dagster.transport import Reply

_ABOUT_THE_RECORD = (
    "invalid_parameter",
    "duplicate_parameter",
    "missing_parameter",
    "out_of_range",
)
_ABOUT_THE_ACCOUNT = re.compile(r"\b(list ?ids?|lists?|account|e-?commerce)\b(?![.@+-]\w)")


class NotFoundError(StopError):
    """The caller knows whether absence is an answer or a fault."""


class ForbiddenError(StopError):
    """The key is good, but the account lacks the feature."""


class BadRequestError(StopError):
    """A 400 that is not about one record."""


class _Metadata(msgspec.Struct):
    duplicate_identifiers: frozenset[str] = frozenset()


class _Problem(msgspec.Struct):
    code: str = ""
    message: str = ""
    metadata: _Metadata | None = None


def error_for(reply: Reply, call: str, *, is_write: bool) -> TajoError:
    problem = _Problem()
    with suppress(msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        problem = msgspec.json.decode(reply.body, type=_Problem)
    status, message = reply.status, problem.message.lower()
    code = problem.code if re.fullmatch(r"[a-z_]{1,40}", problem.code) else "no code"
    said = f"Brevo answered {status} ({code}) to {call}."
    if status >= 500 or status in (408, 425, 429):
        return RetryError(f"{said} Check Brevo's status; the next attempt continues from here.")
    if status == 401 and "ip address" in message:
        return StopError(
            "Brevo blocks this machine's IP address. "
            "Authorise it in Brevo under Security > Authorised IPs."
        )
    if status == 401:
        return StopError(
            "Brevo does not accept the API key. Create one in Brevo under SMTP & API, and put it "
            "in the variable that api_key_env names."
        )
    if status == 404:
        return NotFoundError(f"{said} Check that the list still exists, and brevo.base_url.")
    if status == 403:
        return ForbiddenError(f"{said} Check the account's plan and permissions.")
    if is_write and status in (400, 422) and code in _ABOUT_THE_RECORD:
        if taken := problem.metadata and problem.metadata.duplicate_identifiers:
            return RejectedError("duplicate_parameter", frozenset(map(str.lower, taken)))
        if not _ABOUT_THE_ACCOUNT.search(message):
            if "already" in message:  # the metadata is optional
                taken = frozenset(["sms" if re.search("sms|phone", message) else "email"])
                return RejectedError("duplicate_parameter", taken)
            return RejectedError("invalid_email" if "email" in message else code)
    kind = BadRequestError if status == 400 else StopError
    return kind(f"{said} It is not about one record: run tajo doctor, and check the account.")
