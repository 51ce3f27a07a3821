import socket
from urllib.parse import urlsplit

import pytest
import requests

A = "a@example.com"


def test_a_fault_skips_then_strikes_then_ends(box):
    fault = box.faults.add("brevo", method="POST", path="/contacts$", skip=1, times=2, status=503)
    box.get("/contacts")
    assert [box.upsert(f"p{n}@example.com").status_code for n in range(4)] == [201, 503, 503, 201]
    assert (fault.hits, len(box.brevo.contacts)) == (2, 2)


@pytest.mark.parametrize(("fault", "applied"), [({"lose_reply": True}, 1), ({"drop": True}, 0)])
def test_a_hang_up_before_or_after_the_write(box, fault, applied):
    box.faults.add(**fault)
    with pytest.raises(requests.ConnectionError):
        box.upsert(A)
    assert (len(box.brevo.contacts), box.requests[-1].status) == (applied, None)


def test_callbacks_surround_a_write_whose_reply_fails(box):
    seen = []

    def look(request):
        seen.append(len(box.brevo.contacts))

    box.faults.add(status=524, applied=True, before=look, after=look)
    assert (box.upsert(A).status_code, seen) == (524, [0, 1])


@pytest.mark.parametrize(
    ("fault", "rows"),
    [({"empty": True}, 0), ({"one_in": 10}, 18), ({"end_after": 5, "skip": 1}, 13)],
)
def test_short_reads_leave_the_count_truthful(box, fault, rows):
    box.faults.add("shopify", **fault)
    assert (len(box.ids("customers", first=8)), box.count("customers")) == (rows, 20)


def test_withheld_ids_a_wrong_count_and_a_repeated_cursor(box):
    hidden = box.shop.customers[0]
    box.faults.add(graphql="customers", withhold=[hidden.gid], count_off_by=2)
    assert len(box.exported("{ customers { nodes { id } } }")) == 19
    assert hidden.gid not in box.ids("customers")
    assert box.count("customers") == 22
    box.faults.add(repeat_cursor=True)
    query = "query($c: String) { customers(first: 2, after: $c) { pageInfo { endCursor } } }"
    first = box.data(query)
    assert box.data(query, c=first["customers"]["pageInfo"]["endCursor"]) == first


def test_distorted_replies(box):
    box.faults.add(times=1, graphql_error="INTERNAL_SERVER_ERROR", applied=True)
    assert {"data", "errors"} < box.graphql("query Probe { shop { id } }").keys()
    assert box.requests[-1].operation == "Probe"
    box.faults.add(times=1, graphql_error="THROTTLED")
    assert box.graphql("{ shop { id } }").keys() == {"errors", "extensions"}
    box.faults.add(times=1, redirect=box.shopify_url)
    assert box.call("GET", "/account").headers["Location"] == box.shopify_url
    box.faults.add(times=1, oversize=2_000_000)
    assert len(box.get("/account")["padding"]) == 2_000_000
    box.faults.add(times=1, nest=2)
    assert box.get("/account") == {"data": {"data": None}}
    box.faults.add(path="^/bulk/", cut_after=30)
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        box.exported("{ customers { nodes { id } } }")


def test_a_request_cut_short_is_never_applied(box):
    body = f'{{"email": "{A}"}}'
    head = f"POST /v3/contacts HTTP/1.1\r\napi-key: {box.brevo_key}\r\nContent-Length: 99\r\n\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(box.brevo_url).port)) as connection:
        connection.sendall((head + body).encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    assert not box.brevo.contacts
