"""The least that a confirmed first load could do: a floor for Tajo, not a sync.

It reads the next batch and stores the last while one is imported and read back. Its two tables
have two columns each. It has no keys, lease, keyed hashes, opt-outs, witness or Dagster.
"""

import gc
import io
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg2
from more_itertools import chunked

from benchmarks.peers.vendors import CUSTOMER, Json, Vendors, consents, contact

BATCH, PAGE = 37_500, 1000
_TABLES = """DROP TABLE IF EXISTS bare_ledger, bare_index;
CREATE TABLE bare_ledger (id text COLLATE "C" PRIMARY KEY, sent boolean);
CREATE TABLE bare_index (id bigint PRIMARY KEY, email bigint UNIQUE)"""


def batches(vendors: Vendors) -> Iterator[tuple[str, dict[str, Json]]]:
    """Each one's lines for the ledger, and its contacts by email."""
    customers = vendors.export("{customers{edges{node{id " + CUSTOMER + "}}}}")
    for batch in chunked(map(_mapped, customers), BATCH):
        yield "".join([line for line, _ in batch]), {row["email"]: row for _, row in batch if row}


def _mapped(customer: Json) -> tuple[str, Json | None]:
    row = contact(customer) if consents(customer) else None
    return f"{customer['id'].rpartition('/')[2]}\t{row is not None}\n", row


def read_back(vendors: Vendors, sent: dict[str, Json]) -> str:
    """Returns the lines for the index."""
    lines = []
    for offset in range(0, len(sent), PAGE):
        page = vendors.brevo("GET", f"/contacts?limit={PAGE}&offset={offset}")
        for shown in page["contacts"]:
            row = sent.pop(shown["email"], None)
            if row and row["attributes"]["LASTNAME"] == shown["attributes"]["LASTNAME"]:
                lines.append(f"{shown['id']}\t{hash(shown['email'])}\n")
    if sent:
        raise RuntimeError(f"Brevo does not show {len(sent)} contacts.")
    return "".join(reversed(lines))


def store(cursor: Any, ledger: str, index: str) -> None:
    for table, lines in (("bare_ledger", ledger), ("bare_index", index)):
        cursor.copy_from(io.BytesIO(lines.encode()), table, size=1 << 22)
    cursor.connection.commit()


def main(database_url: str) -> None:
    gc.disable()
    cursor = psycopg2.connect(database_url).cursor()
    cursor.execute(_TABLES)
    vendors, read = Vendors.from_environment(), batches(Vendors.from_environment())
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as storer:
        coming, stored = reader.submit(next, read, None), []
        while batch := coming.result():
            coming = reader.submit(next, read, None)
            ledger, contacts = batch
            vendors.import_contacts(list(contacts.values()))
            stored.append(storer.submit(store, cursor, ledger, read_back(vendors, contacts)))
    for future in stored:
        future.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
