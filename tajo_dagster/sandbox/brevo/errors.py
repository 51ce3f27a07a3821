"""Brevo's error replies."""

from typing import Any


class BrevoError(Exception):
    def __init__(self, status: int, code: str, message: str, **extra: Any) -> None:
        super().__init__(message)
        self.status = status
        self.content = {"code": code, "message": message, **extra}


def invalid(message: str) -> BrevoError:
    return BrevoError(400, "invalid_parameter", message)


def missing(message: str) -> BrevoError:
    return BrevoError(400, "missing_parameter", message)


def not_found(what: str) -> BrevoError:
    return BrevoError(404, "document_not_found", f"{what} does not exist")


def duplicate(identifiers: list[str], code: str = "duplicate_parameter") -> BrevoError:
    message = f"{', '.join(identifiers)} is already associated with another Contact"
    return BrevoError(400, code, message, metadata={"duplicate_identifiers": identifiers})
