"""What staff and shoppers do to customers."""

from typing import Any

from msgspec.structs import asdict

from .records import EMAIL_STATES, SMS_STATES, Address, Customer, Metafield, Ref, money
from .state import ShopState, as_address, require, whole_second


class CustomerEdits(ShopState):
    def add_customer(self, **fields: Any) -> Customer:
        """Takes `Customer`'s fields. Left out: a unique email, and consent to what is given."""
        with self.lock:
            identity = self._identity(self.customer_table, fields)
            number = identity[1]
            fields.setdefault("email", f"{self.name}-{number}@example.com")
            fields.setdefault("first_name", f"First{number}")
            fields.setdefault("last_name", f"Last{number}")
            if fields["email"]:
                fields.setdefault("email_state", "SUBSCRIBED")
            if fields.get("phone"):
                fields.setdefault("sms_state", "SUBSCRIBED")
            values = self._customer_values(Customer(*identity), fields)
            return self._save(self.customer_table, Customer(*identity, **values))

    def update_customer(self, ref: Ref, **fields: Any) -> Customer:
        """A new consent state is dated now, unless `email_consent_at` or `sms_consent_at` is given.

        `city` and `country_code` edit the address. `metafields` maps "namespace.key" to a value,
        to (value, type), or to None to remove it.
        """
        with self.lock:
            old = self.customer(ref)
            return self._change(self.customer_table, old, self._customer_values(old, fields))

    def subscribe(self, ref: Ref, **fields: Any) -> Customer:
        return self.update_customer(ref, email_state="SUBSCRIBED", **fields)

    def unsubscribe(self, ref: Ref, **fields: Any) -> Customer:
        return self.update_customer(ref, email_state="UNSUBSCRIBED", **fields)

    def delete_customer(self, ref: Ref) -> None:
        with self.lock:
            customer = self.customer(ref)
            if self.order_ids_of.get(customer.id):
                raise ValueError("A customer with orders cannot be deleted: erase them instead.")
            self._remove(self.customer_table, customer)

    def erase_customer(self, ref: Ref, **fields: Any) -> Customer:
        """Blank the personal data, on their orders too. The id stays."""
        with self.lock:
            for order_id in self.order_ids_of.get(self.customer(ref).id, ()):
                blank = dict.fromkeys(("email", "phone", "billing_address"))
                self._change(self.order_table, self.order(order_id), blank | {"touch": False})
            blank = dict.fromkeys(("email", "phone", "first_name", "last_name", "address"))
            states = {"email_state": "NOT_SUBSCRIBED", "sms_state": "REDACTED"}
            return self.update_customer(ref, **(blank | states | fields))

    def merge_customers(self, keep: Ref, remove: Ref, **fields: Any) -> Customer:
        """`keep` gains the orders and spend of `remove`, which vanishes, and takes `fields`."""
        with self.lock:
            kept, gone = self.customer(keep), self.customer(remove)
            for order_id in self.order_ids_of.pop(gone.id, ()):
                self._change(self.order_table, self.order(order_id), {"customer_id": kept.id})
                self.order_ids_of.setdefault(kept.id, []).append(order_id)
            self._remove(self.customer_table, gone)
            totals = {
                "amount_spent": kept.amount_spent + gone.amount_spent,
                "order_count": kept.order_count + gone.order_count,
            }
            return self.update_customer(kept, **(totals | fields))

    def _customer_values(self, old: Customer, fields: dict[str, Any]) -> dict[str, Any]:
        for channel, states in (("email", EMAIL_STATES), ("sms", SMS_STATES)):
            state, time = f"{channel}_state", f"{channel}_consent_at"
            if state in fields:
                require(state, fields[state], states)
                fields.setdefault(time, self.now())
                level = getattr(old, f"{channel}_level") or "SINGLE_OPT_IN"
                fields.setdefault(f"{channel}_level", level)
            if fields.get(time):
                fields[time] = whole_second(fields[time])
        address = as_address(fields.get("address", old.address))
        if parts := {name: fields.pop(name) for name in ("city", "country_code") if name in fields}:
            address = Address(**(asdict(address or Address()) | parts))
        fields["address"] = address
        fields["tags"] = tuple(fields.get("tags", old.tags))
        fields["amount_spent"] = money(fields.get("amount_spent", old.amount_spent))
        fields["metafields"] = self._metafields(old, fields.get("metafields", {}))
        return fields

    def _metafields(self, old: Customer, changes: dict[str, Any]) -> tuple[Metafield, ...]:
        kept = [one for one in old.metafields if f"{one.namespace}.{one.key}" not in changes]
        for name, given in changes.items():
            if given is not None:
                value, kind = (given, "single_line_text_field") if isinstance(given, str) else given
                namespace, _, key = name.partition(".")
                kept.append(Metafield(self.new_id(), namespace, key, value, kind))
        return tuple(kept)
