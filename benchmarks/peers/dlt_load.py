"""A first load with dlt: bulk export, consent filter, and imports through a custom destination.

`rows` is the fastest pipeline found in which dlt handles the records: pages of flat rows,
uncompressed. Single rows, a JSON column and compression were slower; handing the destination
whole files, more normaliser workers and no load pool made no clear difference. A custom
destination takes only typed JSONL or Parquet, and Parquet was not tried.

`imports` encodes each import's body itself and gives it to dlt as one text value. That leaves dlt
nothing to normalise, so it is close to the floor for any script that confirms nothing.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

import dlt
import msgspec

from benchmarks.peers.vendors import CUSTOMER, Json, Vendors, consents, contact

IMPORT_ROWS, PAGE_ROWS = 30_000, 5000


def pages(vendors: Vendors, size: int) -> Iterator[list[Json]]:
    customers = vendors.export("{customers{edges{node{" + CUSTOMER + "}}}}")
    contacts = map(contact, filter(consents, customers))
    while page := list(islice(contacts, size)):
        yield page


def by_rows(vendors: Vendors) -> tuple[Any, Any]:
    def contacts() -> Iterator[list[Json]]:
        for page in pages(vendors, PAGE_ROWS):
            yield [{"email": row["email"], **row["attributes"]} for row in page]

    def brevo(rows: Any, table: object) -> None:
        vendors.import_contacts([{"email": row.pop("email"), "attributes": row} for row in rows])

    return contacts, _destination(brevo, IMPORT_ROWS)


def by_imports(vendors: Vendors) -> tuple[Any, Any]:
    def contacts() -> Iterator[Json]:
        for page in pages(vendors, IMPORT_ROWS):
            yield {"body": msgspec.json.encode(page).decode()}

    def brevo(rows: Any, table: object) -> None:
        for row in rows:
            vendors.import_contacts(msgspec.Raw(row["body"]))

    return contacts, _destination(brevo, 1)


def _destination(send: Any, batch_size: int) -> Any:
    return dlt.destination(
        send,
        batch_size=batch_size,
        loader_file_format="typed-jsonl",
        loader_parallelism_strategy="sequential",
    )


def main(way: str) -> None:
    with TemporaryDirectory() as folder:
        if way == "imports":  # or dlt would hold every body in memory
            dlt.config["data_writer.buffer_max_items"] = 1
        # Storing the state at the destination costs a second of polling, and nothing reads it.
        dlt.config["restore_from_destination"] = False
        build = {"rows": by_rows, "imports": by_imports}[way]
        contacts, brevo = build(Vendors.from_environment())
        dlt.pipeline("peer", pipelines_dir=folder, destination=brevo).run(dlt.resource(contacts))


if __name__ == "__main__":
    main(*sys.argv[1:])
