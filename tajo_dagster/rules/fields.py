"""Which Brevo attribute is filled from what."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetJsonSchemaHandler,
    TypeAdapter,
    model_validator,
)

from tajo_dagster.rules.values import MistakeError, Model, Unquoted, choose, one_of

AttributeType = Literal["text", "float", "date", "boolean"]

CUSTOMER_FIELDS: dict[str, AttributeType] = {
    "first_name": "text",
    "last_name": "text",
    "phone": "text",
    "locale": "text",
    "tags": "text",
    "company": "text",
    "address1": "text",
    "address2": "text",
    "city": "text",
    "province": "text",
    "province_code": "text",
    "zip": "text",
    "country": "text",
    "country_code": "text",
    "currency": "text",
    "shopify_id": "text",
    "amount_spent": "float",
    "order_count": "float",
    "created_at": "date",
    "updated_at": "date",
    "consent_at": "date",
}
RESERVED_ATTRIBUTES = frozenset(
    {
        "EMAIL",
        "EXT_ID",
        "WHATSAPP",
        "LANDLINE_NUMBER",
        "CONTACT_ID",
        "BLACKLIST",
        "DOUBLE_OPT-IN",
        "OPT_IN",
    }
)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_TRUTH = TypeAdapter(bool)


def _metafield(text: str) -> str:
    if not re.fullmatch(r"(\$app(:[\w-]{1,250})?|[\w-]{1,255})\.[\w-]{1,64}", text, re.ASCII):
        raise ValueError("Write a metafield as namespace.key, such as custom.tier.")
    return text


def _apparent_type(constant: object) -> AttributeType:
    if isinstance(constant, Unquoted):
        if constant.lower() in ("true", "false"):
            return "boolean"
        return "float" if _NUMBER.fullmatch(constant) else "text"
    if isinstance(constant, bool):
        return "boolean"
    return "float" if isinstance(constant, int | float) else "text"


def _constant(given: object, kind: str) -> str | float | bool:
    with suppress(ValueError):
        if kind == "boolean":
            return _TRUTH.validate_python(given)
        if kind == "date":
            return date.fromisoformat(str(given)).isoformat()
        if kind == "float" and (type(given) is float or _NUMBER.fullmatch(str(given))):
            return float(str(given))
        if kind == "text" and isinstance(given, str) and given.strip():
            return str(given)
    wanted = {
        "boolean": "true or false",
        "date": "a date like 2026-12-31",
        "float": "a number like 12.5",
        "text": "some text",
    }
    raise MistakeError(f"The constant does not fit type {kind}. Write {wanted[kind]}.", "constant")


class FieldSource(Model):
    """A customer field, a metafield or a constant."""

    field: Annotated[str, BeforeValidator(lambda typed: choose(typed, CUSTOMER_FIELDS))] | None = (
        None
    )
    metafield: Annotated[str, AfterValidator(_metafield)] | None = None
    constant: str | float | bool | None = None
    type: Annotated[AttributeType, one_of(AttributeType)] = "text"

    @model_validator(mode="before")
    @classmethod
    def _fill_in_type(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"field": given}
        if not isinstance(given, dict):
            return given
        if given.get("field") is not None:
            return {"type": CUSTOMER_FIELDS[choose(given["field"], CUSTOMER_FIELDS)], **given}
        if (constant := given.get("constant")) is not None:
            kind = choose(given.get("type", _apparent_type(constant)), get_args(AttributeType))
            return {**given, "constant": _constant(constant, kind), "type": kind}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.field, self.metafield, self.constant)) != 1:
            raise ValueError(
                "Give exactly one source: a field such as city, "
                "{metafield: custom.tier} or {constant: shopify}."
            )
        if self.field and self.type != CUSTOMER_FIELDS[self.field]:
            raise MistakeError(
                f"{self.field} is always of type {CUSTOMER_FIELDS[self.field]}. Remove type.",
                "type",
            )
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [{"enum": list(CUSTOMER_FIELDS)}, handler(core)]}

    def __str__(self) -> str:
        if self.metafield:
            return f"metafield {self.metafield} ({self.type})"
        return self.field or f"constant {self.constant!r} ({self.type})"


def _attributes(fields: dict[str, FieldSource]) -> dict[str, FieldSource]:
    checked: dict[str, FieldSource] = {}
    for typed, source in fields.items():
        name = typed.strip().upper()
        if problem := _problem(name, source):
            raise MistakeError(problem, typed)
        if name in checked:
            raise MistakeError(f"{name} is mapped twice, as case is ignored. Keep one.", typed)
        checked[name] = source
    return dict(sorted(checked.items()))


def _problem(name: str, source: FieldSource) -> str | None:
    if name in RESERVED_ATTRIBUTES:
        return (
            "Brevo identifies contacts or records consent by this attribute, so writing it could "
            "merge contacts or fake consent. Remove it; the email is always sent."
        )
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,49}", name):
        return "Name an attribute with up to 50 letters, digits and underscores, a letter first."
    if name == "SMS" and source.field != "phone":
        return "SMS identifies a contact in Brevo and takes only phone. Write SMS: phone."
    if name != "SMS" and source.field == "phone":
        return "phone needs SMS consent and may go only to SMS. Write SMS: phone."
    return None


Fields = Annotated[
    dict[str, FieldSource],
    AfterValidator(_attributes),
    BeforeValidator(lambda given: {} if given is None else given),
]
