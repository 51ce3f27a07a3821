"""Errors that Shopify reports inside a 200."""

from typing import Any


def error_entry(message: str, code: str | None = None, **details: Any) -> dict[str, Any]:
    return {"message": message} | ({"extensions": {"code": code, **details}} if code else {})


class QueryError(Exception):
    """Ends a query with no data."""

    def __init__(self, message: str, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.entry = error_entry(message, code, **details)
