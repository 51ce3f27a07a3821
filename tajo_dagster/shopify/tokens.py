"""The access token: a static one, or one issued for client credentials."""

import threading
from collections.abc import Callable
from typing import Annotated

import msgspec

from tajo_dagster.errors import StopError, UnreadableError
from tajo_dagster.rules.connections import ShopifySettings, secret
from tajo_dagster.shopify.failures import status_error
from tajo_dagster.transport import Http, Reply


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z")]


class Token:
    def __init__(
        self,
        settings: ShopifySettings,
        http: Http,
        post: Callable[[str, dict[str, str], object], Reply],
    ) -> None:
        self._settings = settings
        self._http = http
        self._post = post
        self._value: str | None = None
        self._lock = threading.Lock()

    def get(self, refused: str | None = None) -> str:
        """Renews a token that Shopify `refused`, unless another thread has done so."""
        with self._lock:
            if self._value is None or self._value == refused:
                name = self._settings.access_token_env
                self._value = secret(name) if name else self._issue()
            return self._value

    def _issue(self) -> str:
        id_name, secret_name = self._settings.client_id_env, self._settings.client_secret_env
        assert id_name
        assert secret_name
        form = {
            "grant_type": "client_credentials",
            "client_id": secret(id_name),
            "client_secret": secret(secret_name),
        }
        reply = self._post("/admin/oauth/access_token", {}, form)
        if reply.status == 200:
            return self._http.decode(reply.body, _Grant, UnreadableError).access_token
        if b"shop_not_permitted" in reply.body:
            raise StopError(
                "Shopify issues tokens for client credentials only when the app and the shop "
                "belong to one organization. Create the app in the shop's own Dev Dashboard."
            )
        if reply.status in (400, 401):
            raise StopError(
                f"Shopify refused the client credentials. Check {id_name} and {secret_name}, "
                "and that the app is installed in the shop."
            )
        raise status_error(reply.status)
