"""Where a workspace reads, writes and alerts. Secrets appear only as variable names."""

import ipaddress
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from tajo_dagster.errors import StopError
from tajo_dagster.local.environment import setting
from tajo_dagster.rules.values import MistakeError, Model

_HANDLE = r"([a-z0-9][a-z0-9-]{0,62})"
_SHOP = re.compile(
    rf"(?:https?://)?(?:admin\.shopify\.com/store/{_HANDLE}|{_HANDLE}\.myshopify\.com)(?:[/?#].*)?"
    rf"|{_HANDLE}"
)
_BASE_URL = re.compile(r"(?i)https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", re.ASCII)


def secret(env_name: str) -> str:
    """The variable's value, from the environment or `.env`. Read afresh, so keys can rotate."""
    value = setting(env_name)
    if value is None:
        raise StopError(f"{env_name} is not set. Set it in the environment or in .env.")
    if not re.fullmatch(r"[ -~]{1,8192}", value):
        raise StopError(
            f"{env_name} holds a line break or a character outside ASCII, or is over 8,192 "
            "characters long. Copy the value again, on one line."
        )
    return value


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", text) or re.search(r"[0-9A-F]{24}", text):
        raise ValueError(
            "Write the name of an environment variable here, in capitals and without $, such as "
            "ACME_KEY. Keep the secret itself in the environment or in .env; "
            "if it was pasted here and shared, replace it."
        )
    return text


def _shop(text: str) -> str:
    found = _SHOP.fullmatch(text.strip().lower())
    if not found:
        raise ValueError(
            "Not a shop's myshopify.com address. Write it like acme.myshopify.com; "
            "Shopify lists it under Settings > Domains."
        )
    return f"{found[1] or found[2] or found[3]}.myshopify.com"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _base_url(text: str) -> str:
    text = text.strip()
    if "@" in text or "?" in text:
        raise ValueError("A URL may hold no credentials and no query. Remove them.")
    found = _BASE_URL.fullmatch(text)
    if not found or (found[2] and not 0 < int(found[2][1:]) < 65536):
        raise ValueError("Not a usable URL. Write it like https://host:port/path.")
    parts = urlsplit(text)
    if parts.scheme == "http" and not _is_loopback(parts.hostname or ""):
        raise ValueError(
            "Plain http would expose the secret, so it is allowed on loopback only. Use https."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


VariableName = Annotated[str, AfterValidator(_variable_name)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]


class ShopifySettings(Model):
    """The shop to read, with either an access token or client credentials."""

    shop: Annotated[str, AfterValidator(_shop)] = Field(description="Such as acme.myshopify.com.")
    access_token_env: VariableName | None = None
    client_id_env: VariableName | None = None
    client_secret_env: VariableName | None = None
    base_url: BaseUrl | None = None

    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        fix = "Give either access_token_env, or both client_id_env and client_secret_env."
        if self.access_token_env and (self.client_id_env or self.client_secret_env):
            raise MistakeError(f"Two ways to sign in are given. {fix}", "access_token_env")
        if not self.access_token_env and not (self.client_id_env and self.client_secret_env):
            raise ValueError(f"Credentials are missing. {fix}")
        return self

    @property
    def url(self) -> str:
        return self.base_url or f"https://{self.shop}"


class BrevoSettings(Model):
    """The Brevo account to write to."""

    api_key_env: VariableName
    base_url: BaseUrl | None = None

    @property
    def url(self) -> str:
        return self.base_url or "https://api.brevo.com/v3"


class AlertRoute(Model):
    """Where alerts go: the variable holds an Apprise URL."""

    url_env: VariableName
