"""Single values as people type them. No message repeats a value: it could be a pasted secret."""

import difflib
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, get_args

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)

LONGEST_DURATION = timedelta(days=365)
_UNIT_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")


class Unquoted(str):
    """Text that stood in the file without quotes, and so may mean a number or a truth value."""


BLANK = Unquoted()  # nothing after the colon, as distinct from null


class MistakeError(ValueError):
    """A fault at `keys`, below the value being checked."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


def suggestion(typed: object, allowed: Collection[str]) -> str:
    close = difflib.get_close_matches(str(typed)[:100].lower(), allowed, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(allowed)}."


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        known = cls.model_fields
        for key in given:
            if key not in known:
                raise MistakeError(f"Unknown key. {suggestion(key, known)}", key)
        # A blank means the default, so a half-typed line cannot switch a guard off.
        return {key: value for key, value in given.items() if value is not BLANK}


def choose(typed: object, allowed: Collection[str]) -> str:
    word = typed.strip().lower() if isinstance(typed, str) else ""
    if word not in allowed:
        cause = "No value" if typed is BLANK else "Unknown value"
        raise ValueError(f"{cause}. {suggestion(word, allowed)}")
    return word


def one_of(literal: Any) -> BeforeValidator:
    """Accepts a `Literal`'s values in any letter case."""
    return BeforeValidator(lambda typed: choose(typed, get_args(literal)))


def listed(given: Any) -> Any:
    """One item may stand for a list of one, and null for an empty list."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str | dict) else given


def in_order(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(items)))


def _duration(given: object) -> timedelta:
    if isinstance(given, timedelta):
        return given
    text = str(given).strip().lower()
    if text == "0":
        return timedelta(0)
    if re.fullmatch(_NUMBER, text):
        raise ValueError("A bare number is ambiguous. Add a unit, as in 90s, 15m, 24h or 7d.")
    parts = _DURATION_PART.findall(text)
    if not parts or _DURATION_PART.sub("", text) or any(u not in _UNIT_SECONDS for _, u in parts):
        raise ValueError("Not a length of time. Write it like 90s, 15m, 1h30m or 7d.")
    seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
    if seconds > LONGEST_DURATION.total_seconds():
        raise ValueError(f"Too long. Use at most {LONGEST_DURATION.days}d.")
    return timedelta(seconds=seconds)


def duration_text(duration: timedelta) -> str:
    for unit in "dhm":
        count, rest = divmod(duration.total_seconds(), _UNIT_SECONDS[unit])
        if count and not rest:
            return f"{count:.0f}{unit}"
    return f"{duration.total_seconds():f}".rstrip("0").rstrip(".") + "s"


def _at_least_a_second(duration: timedelta) -> timedelta:
    if duration < timedelta(seconds=1):
        raise ValueError("Too short. Use at least 1s.")
    return duration


def _share(given: object) -> float:
    if isinstance(given, float):
        return given
    percent = re.fullmatch(rf"({_NUMBER})\s*%", str(given).strip())
    if not percent or not 0 < Decimal(percent[1]) <= 100:
        raise ValueError("Write a percentage above 0% and up to 100%, or null to switch this off.")
    return float(Decimal(percent[1]) / 100)


def _no_separators(given: object) -> object:
    if isinstance(given, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", given.strip()):
        raise ValueError("Ambiguous number. Write 1000 for a thousand, and 1.5 for a fraction.")
    return given


@lru_cache(maxsize=256)
def _cron(text: str) -> str:
    shorthands = {
        "@hourly": "0 * * * *",
        "@daily": "0 0 * * *",
        "@weekly": "0 0 * * 0",
        "@monthly": "0 0 1 * *",
    }
    text = " ".join(text.lower().split())
    text = shorthands.get(text, text)
    fix = 'Write five cron fields in quotes, as in "*/15 * * * *". Times are in UTC.'
    # Cron dialects disagree on L, W and #, so only the common part is allowed.
    if not re.fullmatch(r"(?:[\d*,/-]+ ){3}[\d*,/a-z-]+ (?:[\d*,/-]|[a-z]{3})+", text, re.ASCII):
        raise ValueError(f"Not a cron schedule. {fix}")
    try:
        CronSim(text, datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(f"{error} in the cron schedule. {fix}") from None
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", text) or len(text) > 60:
        raise ValueError(
            "Not a usable name. Use up to 60 letters (a to z) and digits, "
            "with single hyphens or underscores between them."
        )
    return text


def slug(name: str) -> str:
    """A workspace's or sync's name as Dagster accepts it."""
    return name.replace("-", "_")


Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(duration_text, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": r"^(\d+(\.\d+)?\s*[A-Za-z]+\s*)+$"}),
]
Period = Annotated[Duration, AfterValidator(_at_least_a_second)]
Share = Annotated[
    float,
    BeforeValidator(_share),
    WithJsonSchema({"type": "string", "pattern": r"^\d+(\.\d+)?\s*%$"}),
]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1), BeforeValidator(_no_separators)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1), BeforeValidator(_no_separators)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_no_separators)]
Cron = Annotated[str, AfterValidator(_cron)]
Name = Annotated[str, AfterValidator(_name)]
