"""The stand-in shop and Brevo account, served together."""

from datetime import timedelta
from functools import partial
from typing import Any, Self

from .brevo.account import Brevo
from .brevo.api import BrevoApi
from .brevo.quirks import BrevoQuirks
from .clock import Clock
from .control import PREFIX, Control
from .gateway import Api, Gateway
from .server import Server
from .shopify.api import ShopifyApi
from .shopify.quirks import ShopifyQuirks
from .shopify.shop import Shop
from .wire import LoggedRequest, Reply, Request


class Sandbox:
    """Serves from `__enter__` to `__exit__`. A port of 0 is any free one."""

    def __init__(
        self,
        customers: int = 0,
        products: int = 0,
        collections: int = 0,
        orders: int = 0,
        seed: int = 0,
        limits: bool = False,
        latency: float = 0.0,
        shop: str = "acme",
        *,
        order_span: timedelta = timedelta(days=30),
        shopify_port: int = 0,
        brevo_port: int = 0,
        shopify_quirks: ShopifyQuirks | None = None,
        brevo_quirks: BrevoQuirks | None = None,
        journal: bool = True,
        keep_bodies: bool = False,
    ) -> None:
        self.seed = seed
        self.clock = Clock()
        self.gateway = Gateway(self.clock, latency, keep_bodies)
        self.faults = self.gateway.faults
        self.shop = Shop(shop, self.clock, shopify_quirks)
        self.shop.populate(customers, products, collections, orders, seed, order_span)
        self.brevo = Brevo("main", self.clock, brevo_quirks, journal)
        self.shops, self.accounts = [self.shop], [self.brevo]
        self.limits = limits
        self._ports = (shopify_port, brevo_port)
        self._servers: list[Server] = []
        self._control = Control(self)

    def __enter__(self) -> Self:
        self.gateway.closing.clear()
        try:
            self.shop.url = self._serve("shopify", ShopifyApi(self.shop), self._ports[0])
            self.brevo.url = self._serve("brevo", BrevoApi(self.accounts), self._ports[1]) + "/v3"
        except OSError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.gateway.closing.set()
        while self._servers:
            self._servers.pop().stop()

    @property
    def shopify_url(self) -> str:
        return self.shop.url

    @property
    def brevo_url(self) -> str:
        return self.brevo.url

    @property
    def shopify_token(self) -> str:
        return self.shop.access_token

    @property
    def brevo_key(self) -> str:
        return self.brevo.api_key

    @property
    def requests(self) -> list[LoggedRequest]:
        """The log itself, oldest first: `clear()` it to count afresh."""
        return self.gateway.log

    @property
    def open_connections(self) -> int:
        return sum(len(server.connections) for server in self._servers)

    @property
    def limits(self) -> bool:
        return self.brevo.limits

    @limits.setter
    def limits(self, on: bool) -> None:
        for shop in self.shops:
            shop.limits = on
        for account in self.accounts:
            account.limits = on

    @property
    def latency(self) -> float:
        return self.gateway.latency

    @latency.setter
    def latency(self, seconds: float) -> None:
        self.gateway.latency = seconds

    def add_shop(self, name: str, **sizes: Any) -> Shop:
        """Serve another shop, at its own `url`. Takes the arguments of `Shop.populate`."""
        shop = Shop(name, self.clock)
        shop.limits = self.limits
        sizes.setdefault("seed", self.seed)
        shop.populate(**sizes)
        shop.url = self._serve("shopify", ShopifyApi(shop), 0)
        self.shops.append(shop)
        return shop

    def add_brevo_account(self, name: str = "other") -> Brevo:
        """Another account at the same address, reached by its own `api_key`."""
        if any(account.name == name for account in self.accounts):
            raise ValueError(f"There is already an account called {name!r}: give another name.")
        account = Brevo(name, self.clock)
        account.url, account.limits = self.brevo.url, self.limits
        self.accounts.append(account)
        return account

    def connection_details(self) -> dict[str, str]:
        return {
            "shop": self.shop.domain,
            "shopify_url": self.shopify_url,
            "shopify_token": self.shopify_token,
            "client_id": self.shop.client_id,
            "client_secret": self.shop.client_secret,
            "brevo_url": self.brevo_url,
            "brevo_key": self.brevo_key,
            "control_url": self.shopify_url + PREFIX.rstrip("/"),
        }

    def _serve(self, vendor: str, api: Api, port: int) -> str:
        self._servers.append(Server(vendor, port, self.clock, partial(self._route, api)))
        return self._servers[-1].url

    def _route(self, api: Api, request: Request) -> Reply | None:
        if request.path.startswith(PREFIX):
            return self._control.handle(request)
        return self.gateway.serve(api, request)
