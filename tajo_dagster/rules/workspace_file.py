"""One workspace file: its shape, and its faults in plain words."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, TypeAdapter, ValidationError, model_validator

from tajo_dagster.errors import UsageError
from tajo_dagster.rules.connections import AlertRoute, BrevoSettings, ShopifySettings
from tajo_dagster.rules.document import Document, Keys
from tajo_dagster.rules.models import SOURCES, AnyRule, ContactRule, Policy
from tajo_dagster.rules.sync import Sync, Workspace
from tajo_dagster.rules.values import MistakeError, Model, Name, listed, slug

_MOST_FAULTS_SHOWN = 10
_MOST_SYNCS = 200
_NAME: TypeAdapter[str] = TypeAdapter(Name)
_WORDING = {  # by the start of pydantic's error type
    "missing": "This key is missing or has no value. Add it.",
    "int_": "Not a whole number. Write digits only, such as 7.",
    "float_": "Not a number. Write it like 1500 or 99.5, with no currency sign.",
    "finite_": "Not a number. Write it like 1500 or 99.5, with no currency sign.",
    "bool_": "Write true or false.",
    "string_type": "Needs a single value. Write it after the colon, in quotes if it has brackets.",
    "tuple_": "Needs a list. Write it like [a, b].",
    "dict_": "Needs keys. Write each as key: value on its own line, indented and with no dash.",
    "model_": "Needs keys. Write each as key: value on its own line, indented and with no dash.",
    "greater_than_equal": "Too small. Use at least {ge}.",
    "less_than_equal": "Too large. Use at most {le}.",
    "too_long": "Too many items. Use at most {max_length}.",
}


class WorkspaceFile(Model):
    """One Shopify shop, one Brevo account, and the syncs between them."""

    shopify: ShopifySettings
    brevo: BrevoSettings
    alerts: Annotated[tuple[AlertRoute, ...], BeforeValidator(listed)] = ()
    syncs: dict[Name, AnyRule]

    @model_validator(mode="after")
    def _syncs_get_along(self) -> Self:
        if len(self.syncs) > _MOST_SYNCS:
            raise MistakeError(f"Over {_MOST_SYNCS} syncs. Split the file.", "syncs")
        for (first, earlier), (name, rule) in combinations(self.syncs.items(), 2):
            if slug(first) == slug(name):
                message = f"Dagster would give this sync and {first} one name. Rename either."
                raise MistakeError(message, "syncs", name)
            if isinstance(earlier, ContactRule) and isinstance(rule, ContactRule):
                _refuse_fights(first, earlier, name, rule)
        return self


def _refuse_fights(first: str, earlier: ContactRule, name: str, rule: ContactRule) -> None:
    if earlier.list_id == rule.list_id:
        message = (
            f"The sync {first} also fills this list, and each would remove the other's contacts. "
            "Give each its own list, or merge the two."
        )
        raise MistakeError(message, "syncs", name, "list_id")
    for attribute, source in rule.fields.items():
        if earlier.fields.get(attribute, source) != source:
            message = (
                f"The sync {first} fills this attribute from another source, and each would "
                "overwrite the other. Use the same source in both, or two attributes."
            )
            raise MistakeError(message, "syncs", name, "fields", attribute)


def read_workspace(path: Path) -> Workspace:
    """The workspace named after the file, or a `UsageError` that lists its faults."""
    try:
        name = _NAME.validate_python(path.stem)
    except ValidationError as error:
        raise UsageError(f"{path}: {_explain(error.errors()[0])[1]} Rename the file.") from None
    document = Document(path)
    if document.content is None:
        raise UsageError(document.locate((), "The file is empty. Write one with tajo init."))
    try:
        file = WorkspaceFile.model_validate(document.content)
    except ValidationError as error:
        faults = [document.locate(*_explain(e)) for e in error.errors()[:_MOST_FAULTS_SHOWN]]
        raise UsageError("\n".join(faults)) from None
    shared: dict[str, Any] = {"shopify": file.shopify, "brevo": file.brevo, "alerts": file.alerts}
    syncs = {
        sync: Sync(id=f"{name}/{sync}", workspace=name, name=sync, rule=rule, **shared)
        for sync, rule in file.syncs.items()
    }
    return Workspace(name=name, path=path, syncs=syncs, **shared)


def _explain(fault: Any) -> tuple[Keys, str]:
    keys = [key for key in fault["loc"] if key != "[key]"]
    if len(keys) > 2 and keys[0] == "syncs" and keys[2] in SOURCES:
        del keys[2]  # pydantic names the member of the union; the file does not
    context = fault.get("ctx", {})
    if cause := context.get("error"):
        below = cause.keys if isinstance(cause, MistakeError) else ()
        return (*keys, *below), str(cause)
    for start, wording in _WORDING.items():
        if fault["type"].startswith(start):
            return tuple(keys), wording.format_map(context)
    return tuple(keys), f"{fault['msg']}."


def json_schema() -> dict[str, Any]:
    """For editors. It describes the usual spellings; the loader accepts more and checks more."""
    schema = WorkspaceFile.model_json_schema()
    models = schema["$defs"]
    for name, model in models.items():
        if name.endswith("Rule"):
            model["required"] = ["source", *model.get("required", [])]
            del model["properties"]["policy"]["default"]
    # Editors insert the defaults, so they must be spelt as in a file.
    for key, default in {**Policy().model_dump(mode="json"), "max_change": "25%"}.items():
        models["Policy"]["properties"][key]["default"] = default
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Tajo"}
