"""Brevo drops an unknown or mistyped attribute without a word, so the account is checked first."""

from collections.abc import Collection

from tajo_dagster.brevo.contacts import Contacts
from tajo_dagster.errors import StopError
from tajo_dagster.rules import ContactRule

_NAME_FIELDS = {
    "FIRSTNAME": ("PRENOM", "NOMBRE", "VORNAME", "NOME"),
    "LASTNAME": ("NOM", "APELLIDOS", "NACHNAME", "COGNOME", "SOBRENOME"),
}


def missing_attributes(api: Contacts, rule: ContactRule) -> dict[str, str]:
    """Each one's name, by its description. Raises for what publishing cannot mend."""
    if not api.has_list(rule.list_id):
        raise StopError(
            f"Brevo has no list {rule.list_id}. Create one under Contacts > Lists, "
            "and give its number as list_id."
        )
    held, missing = api.attributes(), {}
    for name, source in rule.fields.items():
        if (found := held.get(name)) is None:
            local = next((it for it in _NAME_FIELDS.get(name, ()) if it in held), None)
            hint = f"; this account has {local}, which may be the one to map" if local else ""
            missing[f"attribute {name} ({source.type}{hint})"] = name
        elif found.category != "normal" or found.type != source.type:
            raise StopError(
                f"The Brevo attribute {name} is not a normal attribute of type {source.type}, so "
                "Brevo would drop its values. Map another attribute, or a source of its type."
            )
    return missing


def create_attributes(api: Contacts, rule: ContactRule, listed: Collection[str]) -> None:
    for description, name in missing_attributes(api, rule).items() if listed else ():
        if description in listed:
            api.create_attribute(name, rule.fields[name].type)


def require_attributes(api: Contacts, rule: ContactRule, sync: str) -> None:
    if missing := missing_attributes(api, rule):
        raise StopError(
            f"Brevo lacks the attribute {', '.join(missing.values())} and would drop its values. "
            f"Run tajo preview {sync} and tajo publish {sync}, which creates it."
        )
