"""The jobs that all syncs share. Each takes the sync's name in the Launchpad."""

from collections.abc import Callable, Iterator
from typing import Any

from dagster import (
    Config,
    Failure,
    GraphDefinition,
    JobDefinition,
    Nothing,
    OpDefinition,
    OpExecutionContext,
    Out,
    Output,
    in_process_executor,
    op,
)
from pydantic import Field

from tajo_dagster.defs import keys, pages, running
from tajo_dagster.operations import lifecycle, previews
from tajo_dagster.operations.services import Services
from tajo_dagster.store.attempts import Request

Events = Iterator[Any]


class OneSync(Config):
    sync: str = Field(description="As workspace/sync, such as acme/contacts.")


class Publish(OneSync):
    confirm: bool = Field(
        description="true accepts what the preview showed, such as contacts who join the list "
        "and can get Brevo's welcome automation. false only shows that again."
    )


class Release(OneSync):
    hold: str = Field(description="The hold's name, from the alert or the status asset.")


class Explain(OneSync):
    record: str = Field(
        description="The record's address in Shopify's admin, or its id in quotes. Never an "
        "email: Dagster stores what is typed here."
    )


class Reconcile(OneSync):
    repair: bool = Field(default=False, description="true mends what differs.")
    revive_deleted: bool = Field(
        default=False, description="With repair: re-create contacts that were deleted in Brevo."
    )


def _job(*, is_long: bool = False) -> Callable[[Callable[..., Events]], JobDefinition]:
    """A job of one op, both named and described by the function."""

    def build(body: Callable[..., Events]) -> JobDefinition:
        return single_op_job(
            op(out=Out(Nothing), required_resource_keys={"tajo"})(body), is_long=is_long
        )

    return build


def single_op_job(step: OpDefinition, *, is_long: bool = False) -> JobDefinition:
    return GraphDefinition(f"{step.name}_graph", node_defs=[step]).to_job(
        step.name,
        description=step.description,
        tags=keys.job_tags(step.name.removeprefix("tajo_"), is_long=is_long),
        executor_def=in_process_executor,
    )


def _tell(context: OpExecutionContext, sync: str, operation: Callable[[Services], str]) -> Events:
    answer = yield from running.operate(context, sync, operation)
    context.log.info(answer)
    yield Output(None, metadata={"result": pages.text(answer)})


def _work(context: OpExecutionContext, sync: str, request: Request) -> Events:
    summary = yield from running.attempt(context, sync, request)
    yield Output(None, metadata=pages.run_page(summary))


@_job()
def tajo_preview(context: OpExecutionContext, config: OneSync) -> Events:
    """Shows what a sync's rule would do, and allows it to be published. It writes nothing."""
    found = yield from running.operate(
        context, config.sync, lambda services: previews.preview(services, config.sync)
    )
    context.log.info(f"{pages.forecast(found)} To go on, run the job tajo_publish.")
    yield Output(None, metadata=pages.preview_page(found))


@_job()
def tajo_publish(context: OpExecutionContext, config: Publish) -> Events:
    """Binds a sync to the rule that was previewed, and starts or resumes it."""
    yield from _tell(
        context,
        config.sync,
        lambda services: lifecycle.publish(services, config.sync, lambda _: config.confirm),
    )


@_job()
def tajo_pause(context: OpExecutionContext, config: OneSync) -> Events:
    """Stops every run of a sync, unsubscribes included, until it is published again."""
    yield from _tell(context, config.sync, lambda services: lifecycle.pause(services, config.sync))


@_job()
def tajo_cancel(context: OpExecutionContext, config: OneSync) -> Events:
    """Stops a sync's backfill, sweep or reconciliation, also between two of its runs."""
    yield from _tell(context, config.sync, lambda services: lifecycle.cancel(services, config.sync))


@_job()
def tajo_release(context: OpExecutionContext, config: Release) -> Events:
    """Lets one named hold through. This run is recorded as the one that released it."""
    by = f"Dagster run {context.run.run_id}"
    yield from _tell(
        context,
        config.sync,
        lambda services: lifecycle.release(services, config.sync, config.hold, by),
    )


@_job()
def tajo_explain(context: OpExecutionContext, config: Explain) -> Events:
    """Says why one record is, or is not, in Brevo."""
    from tajo_dagster.operations.explain import explain

    if "@" in config.record:
        raise Failure(
            "This job takes no email, as Dagster stores its config. Delete this run, then give "
            "the customer's address in Shopify's admin, or use tajo explain in a terminal."
        )
    yield from _tell(
        context,
        config.sync,
        lambda services: "\n".join(explain(services, config.sync, config.record)),
    )


@_job(is_long=True)
def tajo_sweep(context: OpExecutionContext, config: OneSync) -> Events:
    """Reads a sync's whole source for deletions and silent changes. It also runs daily."""
    yield from _work(context, config.sync, Request("sweep"))


@_job(is_long=True)
def tajo_reconcile(context: OpExecutionContext, config: Reconcile) -> Events:
    """Compares both sides in full. It fails while differences remain: see the status asset."""
    if config.revive_deleted and not config.repair:
        raise Failure("revive_deleted writes to Brevo, so it needs repair: true as well.")
    request = Request("reconcile", repair=config.repair, revive=config.revive_deleted)
    yield from _work(context, config.sync, request)


@_job()
def tajo_withdrawals(context: OpExecutionContext, config: OneSync) -> Events:
    """Passes on unsubscribes, and nothing else. It runs by itself while a contact sync cannot."""
    yield from _work(context, config.sync, Request("withdrawals"))


TICKETED = {"sweep": tajo_sweep, "reconcile": tajo_reconcile, "withdrawals": tajo_withdrawals}
SHARED = [
    tajo_preview,
    tajo_publish,
    tajo_pause,
    tajo_cancel,
    tajo_release,
    tajo_explain,
    *TICKETED.values(),
]
