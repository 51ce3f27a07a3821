"""Which Brevo account an API key belongs to, and the key under which its emails are hashed."""

import hmac
import struct
from collections.abc import Callable
from hashlib import blake2b

from tajo_dagster.store.database import Database


def hasher(key: bytes) -> Callable[[bytes], int]:
    """A keyed 64-bit hash that fits a Postgres bigint."""
    fresh = blake2b(key=key, digest_size=8).copy
    unpack = struct.Struct(">q").unpack

    def keyed(data: bytes) -> int:
        state = fresh()
        state.update(data)
        return unpack(state.digest())[0]  # type: ignore[no-any-return]

    return keyed


class Account:
    def __init__(self, number: int, hash_key: bytes) -> None:
        self.id = number
        self.hash = hasher(hash_key)

    def email(self, address: str) -> int:
        return self.hash(address.strip().lower().encode())


def identify(database: Database, url: str, api_key: str, ask: Callable[[], str]) -> Account:
    """`ask` gives the organisation id. It spends Brevo's allowance, so it is asked once per key.

    The hashing key derives from that id, which is never stored. It survives a rotated API key,
    and nobody can compute it from the database alone.
    """
    fingerprint = _derive(api_key, f"fingerprint {url}").hex()
    seal = _derive(api_key, f"seal {url}")
    for number, sealed in database.rows("accounts.by_key", fingerprint=fingerprint):
        return Account(number, _xor(bytes(sealed), seal))
    organisation = ask()
    hash_key = _derive(organisation, "hash key")
    number = database.value(
        "accounts.remember",
        name=_derive(organisation, "name").hex(),
        fingerprint=fingerprint,
        sealed=_xor(hash_key, seal),
    )
    return Account(number, hash_key)


def _derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256")


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
