"""Plans a whole batch, and says what each plan means to the engine."""

from collections.abc import Mapping, Sequence

from tajo_dagster.brevo.contacts import Edit, Values
from tajo_dagster.engine.flow import Change
from tajo_dagster.engine.run import Run
from tajo_dagster.flows.consent import UNSUBSCRIBED
from tajo_dagster.flows.contacts.people import Route
from tajo_dagster.flows.contacts.planner import Plan, Write
from tajo_dagster.flows.contacts.world import World
from tajo_dagster.rules import ContactRule
from tajo_dagster.store.contacts import ContactStore


class Planning:
    def __init__(self, run: Run, rule: ContactRule, *, only_blocks: bool = False) -> None:
        self._run, self._rule, self._only_blocks = run, rule, only_blocks
        self._store = ContactStore(run.ledger.database, run.account.id)

    def plans(self, changes: Sequence[Change], live: Mapping[int, Values]) -> list[Plan]:
        run, rule = self._run, self._rule
        world = World(run, rule.list_id, changes, live)
        plans = [Plan(run, rule, world, c, only_blocks=self._only_blocks) for c in changes]
        for plan in plans:
            plan.person.fits = "import" if _fits_import(plan) else _other_route(plan)
        return plans

    def announce(self, changes: Sequence[Change]) -> None:
        """Set each change's action from the index alone."""
        if others := self._announce_strangers(changes):
            for plan in self.plans(others, {}):
                _announce(plan)

    def _announce_strangers(self, changes: Sequence[Change]) -> list[Change]:
        """Nothing is known of most people in a first load, which leaves nothing to weigh."""
        others, new = [], []
        for change in changes:
            if change.stored or change.payload.withdrawals:
                others.append(change)
            elif change.record.member:
                new.append(change)
        phones = [phone for change in new if (phone := change.payload.phone)]
        known = self._store.known([change.record.identity or 0 for change in new], phones)
        for change in new:
            if known and (change.record.identity in known or change.payload.phone in known):
                others.append(change)
            else:
                change.action, change.move = "create", "join"
        return others


def _announce(plan: Plan) -> None:
    change, edits = plan.change, [write.edit for write in plan.writes]
    if not edits:
        return
    joins = any(edit and (edit.list_ids or edit.email_blacklisted is False) for edit in edits)
    leaves = any(not edit or edit.unlink_list_ids or edit.email_blacklisted for edit in edits)
    change.move = "join" if joins else "leave" if leaves else None
    change.action = min(map(_word, plan.writes), key=_WORDS.index)
    stops_texts = any(edit and edit.sms_blacklisted for edit in edits)
    change.urgent = stops_texts or (change.record.consent == UNSUBSCRIBED and leaves)


_WORDS = ("delete", "block", "create", "unblock", "update", "unlist")


def _word(write: Write) -> str:
    if write.edit is None:
        return "delete"
    if write.contact is None:
        return "create"
    if write.blocks:
        return "block"
    if write.edit.email_blacklisted is False:
        return "unblock"
    return "unlist" if write.edit.unlink_list_ids else "update"


def _other_route(plan: Plan) -> Route:
    leaves = Edit(unlink_list_ids=(plan.rule.list_id,))
    is_linked = plan.linked and plan.linked.id == plan.record.target
    return "unlist" if is_linked and plan.writes == [Write(plan.linked, leaves)] else "single"


def _fits_import(plan: Plan) -> bool:
    """An import can only add values and join the list. A phone in an update could merge two."""
    if len(plan.writes) != 1 or plan.delicate or not plan.record.member or plan.record.echo is None:
        return False
    [(contact, edit)] = plan.writes
    if contact is None or edit is None:
        return edit is not None
    return (
        contact == plan.at_email
        and edit.sms_blacklisted is None
        and "SMS" not in edit.attributes
        # Imports keep the old value for a blank, and were seen to do so for `false`.
        and not any(value == "" or value is False for value in edit.attributes.values())
    )
