"""The least that a script needs to read the shop and write contacts."""

import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import requests

Json = dict[str, Any]

LIST_ID = 7
POLL_SECONDS = 0.02
CUSTOMER = """firstName lastName numberOfOrders amountSpent{amount} defaultAddress{city}
defaultEmailAddress{emailAddress marketingState}
defaultPhoneNumber{phoneNumber smsMarketingConsent{state}}"""
_START = "mutation($query:String!){bulkOperationRunQuery(query:$query){bulkOperation{id}}}"
_POLL = "query($id:ID!){bulkOperation(id:$id){status url}}"


class Vendors:
    def __init__(self, details: dict[str, str]) -> None:
        self._details = details
        self._http = requests.Session()
        self._http.trust_env = False

    @classmethod
    def from_environment(cls) -> "Vendors":
        return cls(msgspec.json.decode(os.environ["BENCH_SANDBOX"]))

    def query(self, document: str, **variables: object) -> Any:
        reply = self._http.post(
            f"{self._details['shopify_url']}/admin/api/2026-10/graphql.json",
            json={"query": document, "variables": variables},
            headers={"X-Shopify-Access-Token": self._details["shopify_token"]},
        )
        reply.raise_for_status()
        return reply.json()["data"]

    def export(self, query: str) -> Iterator[Json]:
        started = self.query(_START, query=query)["bulkOperationRunQuery"]["bulkOperation"]
        while (found := self.query(_POLL, **started)["bulkOperation"])["status"] != "COMPLETED":
            if found["status"] not in ("CREATED", "RUNNING"):
                raise RuntimeError(f"The export ended as {found['status']}.")
            time.sleep(POLL_SECONDS)
        if found["url"]:
            with self._http.get(found["url"], stream=True) as reply:
                reply.raise_for_status()
                lines = filter(None, reply.iter_lines(2**20))
                yield from map(msgspec.json.Decoder().decode, lines)

    def brevo(self, method: str, path: str, body: object = None) -> Any:
        headers = {"api-key": self._details["brevo_key"], "Content-Type": "application/json"}
        data = None if body is None else msgspec.json.encode(body)
        send = partial(self._http.request, method, self._details["brevo_url"] + path)
        while (reply := send(data=data, headers=headers)).status_code == 429:
            time.sleep(int(reply.headers["x-sib-ratelimit-reset"]))
        if not reply.ok:
            raise RuntimeError(f"{method} {path} got {reply.status_code}: {reply.text}")
        return msgspec.json.decode(reply.content or b"null")

    def import_contacts(self, rows: object) -> None:
        """Returns once the import has ended, since Brevo takes one at a time."""
        body = {"jsonBody": rows, "listIds": [LIST_ID], "disableNotification": True}
        process = self.brevo("POST", "/contacts/import", body)["processId"]
        while (status := self.brevo("GET", f"/processes/{process}")["status"]) != "completed":
            if status == "failed":
                raise RuntimeError("The import failed.")
            time.sleep(POLL_SECONDS)


def consents(customer: Json | None) -> bool:
    email = customer and customer["defaultEmailAddress"]
    return bool(email and email["marketingState"] == "SUBSCRIBED")


def contact(customer: Json) -> Json:
    attributes = {
        "FIRSTNAME": customer["firstName"],
        "LASTNAME": customer["lastName"],
        "TOTAL_SPENT": float(customer["amountSpent"]["amount"]),
        "ORDER_COUNT": int(customer["numberOfOrders"]),
    }
    if address := customer["defaultAddress"]:
        attributes["CITY"] = address["city"]
    phone = customer["defaultPhoneNumber"]
    if phone and (phone["smsMarketingConsent"] or {}).get("state") == "SUBSCRIBED":
        attributes["SMS"] = phone["phoneNumber"]
    return {"email": customer["defaultEmailAddress"]["emailAddress"], "attributes": attributes}
