"""`tajo init`: write a workspace file."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tajo_dagster.cli import output
from tajo_dagster.errors import UsageError


class SignIn(StrEnum):
    CLIENT = "client"
    TOKEN = "token"


class Kind(StrEnum):
    CONTACTS = "contacts"
    ORDERS = "orders"
    PRODUCTS = "products"
    CATEGORIES = "categories"


_SECRETS = {
    SignIn.CLIENT: {"client_id_env": "CLIENT_ID", "client_secret_env": "CLIENT_SECRET"},
    SignIn.TOKEN: {"access_token_env": "TOKEN"},
}
_FILE = """\
# One shop and one Brevo account. This file names variables, and holds no secret.
shopify:
{shopify}
brevo:
{brevo}

# Alerts always show in Dagster. To send them on, put an Apprise URL in this variable.
# alerts:
#   - url_env: {prefix}_ONCALL_URL

# Each sync is a draft, and writes nothing, until it is previewed and published.
syncs:
{syncs}
"""
_SYNCS = {
    Kind.CONTACTS: """\
  contacts:
    source: customers        # only those who subscribed to marketing email
    list_id: {list_id}
    fields:                  # Brevo attribute: customer field
      FIRSTNAME: first_name
      LASTNAME: last_name
      SMS: phone             # only with consent to text messages
      CITY: city
      TOTAL_SPENT: amount_spent
      ORDER_COUNT: order_count
    policy:
      schedule: "*/15 * * * *"  # in UTC""",
    Kind.ORDERS: "  orders:\n    source: orders           # past orders go only when you ask",
    Kind.PRODUCTS: "  products:\n    source: products",
    Kind.CATEGORIES: "  categories:\n    source: collections",
}


def init(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Of the workspace. Default: the shop's handle."),
    ] = None,
    shop: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Such as acme.myshopify.com.")
    ] = None,
    list_id: Annotated[
        str | None, typer.Option(metavar="N", help="The number of the Brevo list to fill.")
    ] = None,
    sign_in: Annotated[
        SignIn, typer.Option(help="The app's client credentials, or an older app's access token.")
    ] = SignIn.CLIENT,
    only: Annotated[
        list[Kind] | None, typer.Option(help="Write only this sync. May be repeated.")
    ] = None,
    shopify_url: Annotated[str | None, typer.Option(metavar="URL", help="For a proxy.")] = None,
    brevo_url: Annotated[str | None, typer.Option(metavar="URL", help="For a proxy.")] = None,
) -> None:
    """Write a workspace file. Asks for what is not given."""
    from tajo_dagster.local.environment import env_file
    from tajo_dagster.rules import syncs_folder
    from tajo_dagster.rules.connections import BaseUrl, ShopifySettings
    from tajo_dagster.rules.values import Name, Positive, slug

    kinds = [kind for kind in Kind if not only or kind in only]
    shop_address = ShopifySettings.model_fields["shop"].rebuild_annotation()
    address = _answer("--shop", shop, shop_address, "The shop's myshopify.com address")
    workspace = _checked("NAME", name or address.removesuffix(".myshopify.com"), Name)
    path = _free_path(syncs_folder(), workspace)
    if Kind.CONTACTS in kinds:
        question = "The number of the Brevo list (see Contacts > Lists)"
        list_id = _answer("--list-id", list_id and list_id.lstrip("#"), Positive, question)
    prefix = (
        slug(workspace).upper() if workspace[0].isalpha() else f"SHOP_{slug(workspace).upper()}"
    )
    variables = {key: f"{prefix}_SHOPIFY_{end}" for key, end in _SECRETS[sign_in].items()}
    shopify, brevo = {"shop": address, **variables}, {"api_key_env": f"{prefix}_BREVO_KEY"}
    for keys, option, url in (
        (shopify, "--shopify-url", shopify_url),
        (brevo, "--brevo-url", brevo_url),
    ):
        if url:
            keys["base_url"] = _checked(option, url, BaseUrl)
    syncs = "\n".join(_SYNCS[kind].format(list_id=list_id) for kind in kinds)
    _create(
        path, _FILE.format(shopify=_keys(shopify), brevo=_keys(brevo), prefix=prefix, syncs=syncs)
    )
    first = f"{workspace}/{kinds[0]}"
    output.say(f"Wrote {path}.", "green")
    output.say(f"\n1. Set these in the environment, or in {env_file()} (keep that out of Git):")
    for variable in (*variables.values(), brevo["api_key_env"]):
        output.say(f"     {variable}=")
    output.say("2. tajo doctor")
    output.say(f"3. tajo preview {first}")
    output.say(f"4. tajo publish {first}")
    output.say("5. tajo dev, which runs the schedules and serves the UI")


def _answer(option: str, given: str | None, shape: Any, question: str) -> Any:
    if given is not None:
        return _checked(option, given, shape)
    if not sys.stdin.isatty():
        raise UsageError(
            f"{option} is missing, and there is no terminal to ask on. "
            "Run it as: tajo init --shop acme.myshopify.com --list-id 7"
        )
    while True:
        try:
            return _checked(option, typer.prompt(question), shape)
        except UsageError as error:
            output.complain(str(error).removeprefix(f"{option}: "))


def _checked(option: str, typed: str, shape: Any) -> Any:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(shape).validate_python(typed)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error") or "Write a positive whole number, such as 7."
        raise UsageError(f"{option}: {cause}") from None


def _free_path(folder: Path, workspace: str) -> Path:
    from tajo_dagster.rules.values import slug

    for taken in folder.glob("*.[yY]*[lL]"):
        if slug(taken.stem).lower() == slug(workspace).lower():
            raise UsageError(f"{taken} exists. Edit it, or give another name: tajo init NAME.")
    return folder / f"{workspace}.yaml"


def _keys(keys: dict[str, str]) -> str:
    return "\n".join(f"  {key}: {value}" for key, value in keys.items())


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Set TAJO_SYNCS to a folder you can write to."
        ) from None
