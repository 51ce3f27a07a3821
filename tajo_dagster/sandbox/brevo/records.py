"""What an account holds. Lists and attributes are replaced, never edited, so copies are cheap."""

from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from msgspec import Struct

# One fixed offset, so that stamps sort as text.
LOCAL = timezone(timedelta(hours=1))


def stamp(moment: datetime) -> str:
    aware = moment.replace(tzinfo=moment.tzinfo or UTC)
    return aware.astimezone(LOCAL).isoformat(timespec="milliseconds")


class Contact(Struct, rename="camel", omit_defaults=True, gc=False):
    """Encodes as it is into a row of GET /contacts."""

    id: int
    email_blacklisted: bool
    sms_blacklisted: bool
    created_at: str
    modified_at: str
    list_ids: tuple[int, ...]
    attributes: dict[str, Any]
    email: str | None = None


class Item(Struct, gc=False):
    """An order, product or category: `data` is what was sent."""

    id: int  # its place in creation order
    data: dict[str, Any]
    created_at: str
    modified_at: str
    contact_id: int | None = None
    own_created_at: str = ""  # an order's times, as they were sent
    own_updated_at: str = ""
