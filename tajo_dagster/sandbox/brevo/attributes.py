"""Contact attributes: what Brevo keeps of the values it is sent."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Any

from .errors import invalid
from .quirks import BrevoQuirks

Values = dict[str, Any]
ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
EMAIL = re.compile(rf"{ATOM}(?:\.{ATOM})*+@(?:[\w-]++\.)++[\w-]{{2,}}", re.ASCII)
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

    def cleaner(self, blanks: bool = True, false: bool = True) -> Callable[[Values], Values]:
        """A function that drops unknown names and mistyped values, and raises on a bad phone.

        `blanks` keeps "" as None, which clears the attribute. `false` keeps False.
        """
        types, limit = self.types, self._quirks.text_limit
        needs_a_look = ("date", "text") if limit is not None else ("date",)
        plain = {
            name: TYPES[kind]
            for name, kind in types.items()
            if name not in PHONES and kind not in needs_a_look
        }.get

        def fits(kind: str, value: Any) -> bool:
            if type(value) not in TYPES[kind] or (value is False and not false):
                return False
            if kind == "text" and limit is not None:
                return len(value) <= limit
            return kind != "date" or _is_date(value)

        def clean(given: Values) -> Values:
            kept = given.copy()
            for name, value in given.items():
                if value and type(value) in plain(name, ()):
                    continue
                if value and name in PHONES:
                    kept[name] = clean_phone(value)
                elif name in types and value == "" and blanks:
                    kept[name] = None
                elif name not in types or value == "" or not fits(types[name], value):
                    del kept[name]
            return kept

        return clean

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
