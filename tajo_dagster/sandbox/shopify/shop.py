"""A shop, and the synthetic data that it starts with."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from .orders import OrderEdits
from .records import Address, Customer

AREA_CODES = (
    *(201, 202, 203, 205, 206, 207, 208, 209, 210, 212, 213, 214, 215, 216, 217, 218, 219, 301),
    *(302, 303, 304, 305, 307, 308, 309, 310, 312, 313, 314, 315, 316, 317, 318, 319, 401, 402),
)
PLACES = (
    ("Sampleton", "United States", "US", "en"),
    ("Testville", "United States", "US", "en"),
    ("Mockford", "United Kingdom", "GB", "en"),
    ("Exempleville", "France", "FR", "fr"),
    ("Musterstadt", "Germany", "DE", "de"),
)
TAGS = ((), (), (), ("newsletter",), ("vip",), ("vip", "wholesale"))
REFUSALS = ("NOT_SUBSCRIBED", "UNSUBSCRIBED", "PENDING", "NOT_SUBSCRIBED", "INVALID")
LEVELS = ("SINGLE_OPT_IN", "SINGLE_OPT_IN", "CONFIRMED_OPT_IN", "UNKNOWN")
QUIET = timedelta(days=2)  # nothing seeded is newer, so even a whole-day filter finds none of it


class Shop(OrderEdits):
    """Changes take a record, an id or a GID, and return the record as it now is.

    Every update also takes `touch=False`, which leaves updatedAt alone, or an `updated_at`.
    """

    def phone_number(self, n: int) -> str:
        """The shop's nth well-formed number. The first 360,000 are on the 555 exchange."""
        block = len(AREA_CODES) * 10_000
        area, line = divmod((self.id + n) % block, 10_000)
        return f"+1{AREA_CODES[area]}{555 + n // block}{line:04}"

    def populate(
        self,
        customers: int = 0,
        products: int = 0,
        collections: int = 0,
        orders: int = 0,
        seed: int = 0,
        order_span: timedelta = timedelta(days=30),
    ) -> None:
        """Fill an empty shop. Every fifth customer does not consent; every third has a phone."""
        random = Random(f"{self.name}/{seed}")
        latest = self.now() - QUIET
        with self.lock:
            self.customer_table.load(self._seed_customers(customers, random, latest))
            self._seed_catalogue(products, collections, random, latest)
            for n in range(orders):
                self._seed_order(random, latest - order_span * (1 - (n + 1) / orders))
            for table in self.tables:
                if table.lists.pending:
                    table.load(list(table.live.values()))

    def _seed_customers(self, count: int, random: Random, latest: datetime) -> Iterator[Customer]:
        # Shared values keep a million customers small.
        pool = range(min(count, 5000))
        times = sorted(latest - timedelta(seconds=random.randrange(365 * 86400)) for _ in pool)
        spends = [Decimal(random.randrange(100, 90_000)).scaleb(-2) for _ in pool]
        homes = [
            (Address(address1="1 Sample Street", city=city, country=name, country_code=code), lang)
            for city, name, code, lang in PLACES
        ]
        for number in range(1, count + 1):
            draw = random.getrandbits(40)
            born = (number - 1) * len(times) // count
            created = times[born]
            state = "SUBSCRIBED" if number % 5 else REFUSALS[number // 5 % len(REFUSALS)]
            asked, has_phone = state != "NOT_SUBSCRIBED", number % 3 == 0
            address, locale = homes[draw % len(homes)]
            yield Customer(
                2 * 10**12 + self.id % 10**5 * 10**8 + 2 * number,
                number,
                created,
                times[born + (draw >> 8) % (len(times) - born)],
                f"{self.name}-{number}@example.com",
                f"First{number}",
                f"Last{number}",
                state,
                LEVELS[(draw >> 4) % len(LEVELS)] if asked else None,
                created if asked else None,
                self.phone_number(number // 3) if has_phone else None,
                "SUBSCRIBED" if has_phone else "NEVER_SUBSCRIBED",
                "SINGLE_OPT_IN" if has_phone else None,
                created if has_phone else None,
                address,
                spends[(draw >> 12) % len(spends)],
                1 + (draw >> 24) % 9,
                TAGS[(draw >> 32) % len(TAGS)],
                locale,
            )

    def _seed_catalogue(
        self, products: int, collections: int, random: Random, latest: datetime
    ) -> None:
        for n in range(1, products + 1):
            self.add_product(
                created_at=latest - timedelta(minutes=products - n),
                description=f"A sample product, number {n}.",
                image_url=f"https://cdn.example.com/products/{n}.jpg",
                variants=[
                    {
                        "title": f"Option {option}",
                        "sku": f"SKU-{n}-{option}",
                        "price": random.randrange(500, 12_000) / 100,
                        "inventory_quantity": random.randrange(50),
                    }
                    for option in range(1, random.randint(1, 3) + 1)
                ],
            )
        for n in range(collections):
            self.add_collection(
                created_at=latest - timedelta(minutes=collections - n),
                products=self.product_table.ids[n::collections],
            )

    def _seed_order(self, random: Random, placed: datetime) -> None:
        buyers = self.customer_table.ids
        coupon = random.random() < 0.1
        self.add_order(
            random.choice(buyers) if buyers else None,
            lines=random.randint(1, 3),
            created_at=placed,
            shipping=random.choice((0, 5)),
            coupons=["SAMPLE10"] * coupon,
            discount_percent=10 * coupon,
            update_customer=False,
        )
