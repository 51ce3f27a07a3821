"""Contact attributes: what Brevo keeps of the values it is sent."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from .errors import invalid
from .quirks import BrevoQuirks

EMAIL = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*@(?:[\w-]+\.)+\w{2,}")
PHONE = re.compile(r"(?:\+|00)?(1\d{10}|[2-9]\d{7,14})", re.ASCII)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
PHONES = ("SMS", "WHATSAPP", "LANDLINE_NUMBER")
IDENTIFIERS = ("EXT_ID", *PHONES)
TYPES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "user": (str,),
    "date": (str,),
    "float": (float, int),
    "boolean": (bool,),
    "multiple-choice": (list,),
}


def clean_email(value: object) -> str:
    if not isinstance(value, str) or not EMAIL.fullmatch(value):
        raise invalid("Invalid email address")
    return value.lower()


def clean_phone(value: object) -> str:
    if not (match := PHONE.fullmatch(str(value))):
        raise invalid("Invalid phone number")
    return match[1]


class Attributes:
    def __init__(self, quirks: BrevoQuirks) -> None:
        self._quirks = quirks
        self.types = dict.fromkeys(("FIRSTNAME", "LASTNAME", *IDENTIFIERS), "text")

    def clean(self, given: dict[str, Any]) -> dict[str, Any]:
        """Drop unknown names and mistyped values. A blank becomes None; a bad phone raises."""
        kept: dict[str, Any] = {}
        limit = self._quirks.text_limit
        for name, value in given.items():
            kind = self.types.get(name)
            if kind is None or value is None:
                continue
            if value == "":
                kept[name] = None
            elif name in PHONES:
                kept[name] = clean_phone(value)
            elif type(value) in TYPES[kind]:
                too_long = limit is not None and kind == "text" and len(value) > limit
                if not too_long and (kind != "date" or _is_date(value)):
                    kept[name] = value
        return kept

    def from_text(self, name: str, text: str) -> Any:
        """The value of a CSV cell."""
        kind = self.types.get(name)
        if kind == "boolean":
            return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower(), text)
        if kind == "float":
            with suppress(ValueError):
                return float(text)
        return text


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return DATE.fullmatch(text) is not None
