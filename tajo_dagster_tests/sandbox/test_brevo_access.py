def test_keys_rotate_and_name_their_account(box):
    old, identity = box.brevo_key, box.get("/account")["organization_id"]
    box.brevo.rotate_key()
    assert box.get("/account")["organization_id"] == identity
    assert box.call("GET", "/account", key=old).json()["message"] == "Key not found"
    other = box.add_brevo_account()
    assert box.get("/account", key=other.api_key)["organization_id"] != identity
    box.brevo.quirks.ip_blocked = True
    reply = box.call("GET", "/account")
    assert reply.status_code == 401
    assert "unrecognised IP address" in reply.json()["message"]


def test_the_hourly_pool_is_shared_and_follows_the_clock(box):
    assert "x-sib-ratelimit-limit" not in box.call("GET", "/account").headers
    box.limits = True
    box.brevo.allowance.spend("other", 99)
    assert box.call("GET", "/account").headers["x-sib-ratelimit-remaining"] == "0"
    refused = box.call("GET", "/processes")
    assert (refused.status_code, refused.headers["x-sib-ratelimit-limit"]) == (429, "100")
    assert box.call("GET", "/contacts").headers["x-sib-ratelimit-limit"] == "10"
    box.clock.advance(int(refused.headers["x-sib-ratelimit-reset"]))
    assert box.call("GET", "/processes").status_code == 200


def test_a_call_over_the_per_second_limit_is_not_applied(box, monkeypatch):
    now = box.clock.time()
    monkeypatch.setattr(box.clock, "time", lambda: now)
    box.limits = True
    statuses = [box.upsert(f"p{n}@example.com").status_code for n in range(11)]
    assert statuses == [201] * 10 + [429]
    assert len(box.brevo.contacts) == 10
