"""Judges Tajo by the shop's history and Brevo's journal alone. It imports none of Tajo's code."""

from collections import Counter, defaultdict

LIST = 7
# A run acts on what it read a moment ago, and its imports land a moment later.
RUN_SECONDS = 300


class BrokenPromiseError(AssertionError):
    pass


def require(holds, promise, evidence):
    if not holds:
        raise BrokenPromiseError(f"{promise}: {evidence}")


def consents(customer):
    return bool(customer.email) and customer.email_state == "SUBSCRIBED"


def _contact_values(customer):
    return customer.last_name, customer.order_count


def _shown_contact(contact):
    return contact.attributes.get("LASTNAME"), contact.attributes.get("ORDER_COUNT")


def _order_values(order):
    return float(order.current_total), bool(order.cancelled_at)


def _shown_order(data):
    return data["amount"], data["status"].lower() == "cancelled"


def _is_unlisted_change(write):
    """To an order, in nothing that Brevo's list shows."""
    if not (write and write.entity == "order" and write.before):
        return False
    listed = ("updatedAt", "status", "amount")
    return all(write.before[name] == write.after[name] for name in listed)


def _catalogue_values(record):
    """By Brevo's id: a collection, or a product and its variants. None stands for deleted."""
    if getattr(record, "status", "ACTIVE") != "ACTIVE":
        return {str(one.id): None for one in (record, *record.variants)}
    variants = getattr(record, "variants", ())
    return {str(record.id): record.title} | {
        str(variant.id): (float(variant.price), variant.inventory_quantity) for variant in variants
    }


def _shown_item(data):
    if data is None or data["isDeleted"]:
        return None
    return (data["price"], data.get("stock")) if data.get("parentId") else data["name"]


class Oracle:
    """Call `observe` after each change to the shop."""

    def __init__(self, box):
        self._box, self._shop, self._brevo = box, box.shop, box.brevo
        self._latest = {}
        self._values = defaultdict(list)  # what Brevo could rightly show for a thing, oldest first
        self._customers = defaultdict(list)  # each one's versions
        self._consent_ended = {}  # by address; infinite while it lasts
        self._watermarks = {}
        self.observe()

    def observe(self):
        shop = self._shop
        with shop.lock:
            for table in shop.tables:
                for number in table.ids:
                    old, new = self._latest.get(number), table.live.get(number)
                    if new is not old:
                        self._latest[number] = new
                        self._note(table.kind, old, new)

    def _note(self, kind, old, new):
        if kind == "customer":
            if old and consents(old):
                self._consent_ended[old.email] = self._box.clock.time()
            if new and consents(new):
                self._consent_ended[new.email] = float("inf")
            if new:
                self._customers[new.id].append(new)
                self._values[new.first_name].append(_contact_values(new))
        elif kind == "order":
            self._values[str(new.id)].append(_order_values(new))
        else:
            gone = dict.fromkeys(_catalogue_values(old)) if old else {}
            for key, values in (gone | (_catalogue_values(new) if new else {})).items():
                self._values[key].append(values)

    def note_watermark(self, sync, watermark):
        last = self._watermarks.get(sync)
        require(not last or (watermark and watermark >= last), "cursor moved back", sync)
        self._watermarks[sync] = watermark

    def check_alerted(self, sync, titles):
        """`titles` are of the messages that on-call has had, oldest first."""
        about = Counter(title.startswith("RESOLVED") for title in titles if f" {sync} " in title)
        require(about[False] > about[True], "lasting fault not alerted", f"{sync} in {titles}")

    def check_delivered(self, rule, since):
        """Once all is quiet. `rule` is the sync as its file has it."""
        if rule["source"] == "customers":
            left_out = set(rule.get("audience", {}).get("exclude_tags", ()))
            self.check_contacts(lambda customer: left_out.isdisjoint(customer.tags))
        elif rule["source"] == "orders":
            self.check_orders(since, rule.get("buyers"))
        else:
            self.check_catalogue("product" if rule["source"] == "products" else "category")

    def check_journal(self):
        """What must hold at every moment, whatever has failed."""
        self.observe()
        fired = Counter(a.target for a in self._brevo.automations if a.trigger == "order")
        twice = [order for order, times in fired.items() if times > 1]
        require(not twice, "order automation fired twice", twice)
        opted_out, last = set(), {}
        for write in self._brevo.journal:
            if write.action == "opt_out":
                opted_out |= {write.target, write.after.email}
            elif write.actor == "api":
                self._check_version(write, last.get((write.entity, write.target)))
                last[write.entity, write.target] = write
                if write.entity == "contact":
                    self._check_contact(write, opted_out)

    def _check_contact(self, write, opted_out):
        before, after = write.before, write.after
        require(after, "contact destroyed", write)
        if after.email_blacklisted or not after.email:
            return
        require(opted_out.isdisjoint([after.id, after.email]), "opt-out undone", write)
        was_mailable = before and not before.email_blacklisted and before.email == after.email
        if not was_mailable or (LIST in after.list_ids and LIST not in before.list_ids):
            ended = self._consent_ended.get(after.email, 0)
            unseen_for = self._shop.quirks.search_lag + RUN_SECONDS
            require(write.time <= ended + unseen_for, "mailable without consent", write)

    def _check_version(self, write, previous):
        if not write.before or not write.after:
            return
        # Where Brevo's lists do not show it, a write in doubt cannot be told from a lost one.
        if not self._brevo.quirks.read_lag and not _is_unlisted_change(previous):
            require(write.before != write.after, "written twice", write)
        if write.entity == "contact":
            key, shown = write.after.attributes.get("FIRSTNAME"), _shown_contact
        else:
            key, shown = write.target, _shown_order if write.entity == "order" else _shown_item
        history, before, after = self._values[key], shown(write.before), shown(write.after)
        if before in history and after in history:
            require(after in history[history.index(before) :], "stale overwrite", write)

    def check_written_once(self, since):
        """For a stretch in which each record changed at most once."""
        writes = self._brevo.journal.writes(since, actor="api")
        counts = Counter((write.entity, write.target) for write in writes)
        twice = [target for target, times in counts.items() if times > 1]
        require(not twice, "written twice", twice)

    def check_contacts(self, fits):
        """Once all is quiet: Brevo can mail those who consent and `fits` takes, and no others."""
        self.observe()
        opted_out = {w.after.email for w in self._brevo.journal if w.action == "opt_out"}
        customers, mailable = self._shop.customers, self._brevo.mailable(LIST)
        allowed = {c.email: c for c in customers if consents(c) and fits(c)}
        extra = mailable - (allowed.keys() - opted_out)
        extra |= self._brevo.mailable() & {
            c.email for c in customers if c.email_state == "UNSUBSCRIBED"
        }
        require(not extra, "mailable without consent", sorted(extra))
        for email, customer in allowed.items():
            if self._has_clear_consent(customer, opted_out):
                require(email in mailable, "lost", f"contact {email}")
                shown = _shown_contact(self._brevo.contact(email))
                require(shown == _contact_values(customer), "lost", f"a change to {email}")

    def _has_clear_consent(self, customer, opted_out):
        """An opt-out follows its customer, and an opt-in has to be newer than a withdrawal."""
        return not any(
            version.email in opted_out
            or (
                version.email_state == "UNSUBSCRIBED"
                and version.email_consent_at >= customer.email_consent_at
            )
            for version in self._customers[customer.id]
        )

    def check_orders(self, since, buyers):
        """Once all is quiet: each order placed since then is in, unless consent was in question."""
        self.observe()
        opted_out = {w.after.email for w in self._brevo.journal if w.action == "opt_out"}
        held = self._brevo.orders
        for order in self._shop.orders:
            versions = self._customers[order.customer_id]
            shown = held.get(str(order.id))
            is_steady = all(consents(one) and one.email not in opted_out for one in versions)
            if buyers != "all" and not any(map(consents, versions)):
                require(not shown, "sent without consent", f"order {order.id}")
            elif order.created_at >= since and (buyers == "all" or is_steady):
                require(shown, "lost", f"order {order.id}")
                is_current = _shown_order(shown) == _order_values(order)
                require(is_current, "lost", f"a change to order {order.id}")

    def check_catalogue(self, entity):
        """Once all is quiet: every product or category is as the shop has it, or marked deleted."""
        self.observe()
        shop, brevo = self._shop, self._brevo
        is_product = entity == "product"
        held = brevo.products if is_product else brevo.categories
        wanted = dict.fromkeys(held)
        for record in shop.products if is_product else shop.collections:
            wanted |= _catalogue_values(record)
        for key, values in wanted.items():
            shown = _shown_item(held.get(key))
            require(shown == values, "lost", f"{entity} {key} shows {shown}, not {values}")
