"""Delivers a few contacts one call each: look, plan, write, and look again."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from tajo_dagster.brevo.contacts import Values
from tajo_dagster.brevo.replies import NotFoundError
from tajo_dagster.engine.flow import Change
from tajo_dagster.errors import InDoubtError, RejectedError
from tajo_dagster.flows.calls import in_parallel
from tajo_dagster.flows.contacts.index import ContactIndex
from tajo_dagster.flows.contacts.planner import Plan, Write
from tajo_dagster.flows.contacts.planning import Planning
from tajo_dagster.flows.contacts.reasons import BLOCK_REJECTED
from tajo_dagster.store.contacts import Block, Contact
from tajo_dagster.store.records import REJECTED

# Customers who share a phone take turns, so a chunk may need a few rounds for each of them.
ROUNDS_PER_CHANGE = 12


class Singles:
    def __init__(
        self, index: ContactIndex, planning: Planning, check_account: Callable[[], None]
    ) -> None:
        self._index, self._planning, self._check_account = index, planning, check_account

    def look(self, changes: Sequence[Change], live: dict[int, Values]) -> list[Plan]:
        """Plan on what Brevo holds right now, settle what needs no write, and return the rest."""
        while True:
            plans = self._planning.plans(changes, live)
            involved = {c.id for p in plans if p.writes for c in _involved(p)}
            if not (unseen := involved - live.keys()):
                break
            live |= {gone: {} for gone in unseen} | self._index.look(unseen)
        for plan in plans:
            plan.change.settled = not plan.writes
        return [plan for plan in plans if plan.writes]

    def deliver(self, chunk: Sequence[Change]) -> None:
        self._index.flush()
        live: dict[int, Values] = {}
        sent: dict[str, list[object]] = {change.record.id: [] for change in chunk}
        for _ in range(ROUNDS_PER_CHANGE * len(chunk)):
            chunk = [c for c in chunk if not (c.settled and c.record.outcome == REJECTED)]
            if not (plans := _independent(self.look(chunk, live))):
                return
            touched = in_parallel(lambda plan: self._write(plan, sent[plan.record.id]), plans)
            for plan in plans:
                for contact in _involved(plan):
                    live.pop(contact.id, None)
            if written := set(filter(None, touched)):
                live |= self._index.look(written, just_written=True)

    def _write(self, plan: Plan, sent: list[object]) -> int | None:
        """Make the plan's first write. Returns the contact to read back."""
        write = next((write for write in plan.writes if write.blocks), plan.writes[0])
        request = (write.contact and write.contact.id, write.edit)
        if request in sent:
            if write.blocks:
                raise InDoubtError("Brevo accepted a block but does not show it. Check its status.")
            self._check_account()
            _reject(plan, "value_not_stored")
            return None
        if not all(map(self._is_unchanged, plan.delicate)):
            return None
        try:
            contact = self._send(plan, write)
        except RejectedError as error:
            if write.blocks:
                return self._send_bare_block(plan, write)
            self._learn(plan, write, error)
            return None
        except NotFoundError:
            if write.contact is None or self._index.look_closely(write.contact.id):
                raise
            return None
        sent.append(request)
        plan.change.written = True
        return contact

    def _send_bare_block(self, plan: Plan, write: Write) -> int | None:
        """Whatever else Brevo dislikes about the write must not keep a person mailable."""
        assert write.edit
        bare = replace(write.edit, attributes={}, list_ids=(), unlink_list_ids=())
        with suppress(RejectedError):
            if bare != write.edit:
                contact = self._send(plan, Write(write.contact, bare))
                plan.change.written = True
                return contact
        _settle_as_rejected(plan, BLOCK_REJECTED)
        return None

    def _is_unchanged(self, contact: Contact) -> bool:
        """An unblock or a new address would undo an opt-out made since the last look."""
        store = self._index.store
        owned = store.own_blocks([contact])
        self._index.look_closely(contact.id)
        return store.by_id([contact.id])[contact.id] == contact and (
            store.own_blocks([contact]) == owned
        )

    def _send(self, plan: Plan, write: Write) -> int | None:
        api, store = self._index.api, self._index.store
        contact, edit = write
        if contact is None:
            assert edit is not None
            return api.create(edit)
        if edit is None:
            api.delete(contact.id)
            self._index.mark_deleted([contact.id])
            return None
        blocks: list[Block] = [contact.block("email")] if edit.email_blacklisted else []
        blocks += [contact.block("sms")] if edit.sms_blacklisted else []
        if blocks:
            # Noted first: after a crash, nothing else would tell why the contact is blocked.
            store.withdraw((plan.person.withdrawals or {}).items())
        if edit.email_blacklisted is False:
            # Or it would look as if an order had lifted this block, and it would be put back.
            at = max(contact.modified_at, self._index.now())
            store.rows("lift_own_block", contact=contact.id, at=at)
        with self._index.owning(blocks):
            api.update(contact.id, edit)
        return contact.id

    def _learn(self, plan: Plan, write: Write, error: RejectedError) -> None:
        person = plan.person
        if "email" in error.taken and person.email:
            holder = self._index.look_closely(person.email)
            if holder and not (write.contact and write.contact.id == holder.id):
                return
        has_phone = write.edit and write.edit.attributes.get("SMS")
        if has_phone and error.reason != "invalid_email" and "email" not in error.taken:
            person.phone_problem = "phone_taken" if error.taken else "invalid_phone"
        else:
            _reject(plan, error.reason)


def _reject(plan: Plan, reason: str) -> None:
    """A member is planned once more, since an earlier address may have to leave the list."""
    if plan.record.member and not plan.person.rejection:
        plan.person.rejection = reason
    else:
        _settle_as_rejected(plan, reason)


def _settle_as_rejected(plan: Plan, reason: str) -> None:
    plan.record.outcome, plan.record.reason, plan.record.recheck = REJECTED, reason, True
    plan.change.settled = True


def _involved(plan: Plan) -> list[Contact]:
    return [*plan.contacts, plan.at_phone] if plan.at_phone else plan.contacts


def _independent(plans: Sequence[Plan]) -> list[Plan]:
    """Those that share no contact, address or number with an earlier one."""
    chosen, used = [], set[int | None]()
    for plan in plans:
        keys = {plan.record.identity, plan.person.phone, *(c.id for c in _involved(plan))} - {None}
        if used.isdisjoint(keys):
            chosen.append(plan)
        used |= keys
    return chosen
