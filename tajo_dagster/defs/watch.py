"""The sensors that raise alerts, and the asset checks that show them."""

from collections.abc import Iterator

from dagster import (
    AssetCheckEvaluation,
    AssetCheckResult,
    AssetChecksDefinition,
    AssetCheckSeverity,
    AssetCheckSpec,
    DagsterInstance,
    DefaultSensorStatus,
    Definitions,
    MetadataValue,
    Nothing,
    OpExecutionContext,
    Out,
    ResourceParam,
    SensorDefinition,
    SensorEvaluationContext,
    SkipReason,
    op,
    sensor,
)

from tajo_dagster.alerts import checks, heartbeat, messages, outbox, probes
from tajo_dagster.alerts.checks import CheckState
from tajo_dagster.alerts.judging import judge
from tajo_dagster.alerts.kinds import KINDS, TOPICS, headline
from tajo_dagster.defs.keys import sync_key
from tajo_dagster.defs.resources import TajoResource
from tajo_dagster.rules import Catalog
from tajo_dagster.store.database import Database

JUDGE_SECONDS = 30
_RUNNING = DefaultSensorStatus.RUNNING
_Tajo = ResourceParam[TajoResource]


def watch_definitions(catalog: Catalog) -> Definitions:
    """They need the resource `tajo`."""
    return Definitions(
        asset_checks=[_asset_checks(catalog)] if catalog.syncs else [],
        sensors=[*map(_topic_sensor, TOPICS), reconnection_sensor, alert_delivery_sensor],
    )


def _topic_sensor(topic: str) -> SensorDefinition:
    @sensor(
        name=f"{topic}_sensor",
        description=f"Alerts on: {TOPICS[topic]}",
        minimum_interval_seconds=JUDGE_SECONDS,
        default_status=_RUNNING,
    )
    def watch(tajo: _Tajo) -> SkipReason:
        with tajo.services() as services:
            found = judge(services.database, services.folder, [topic], hourly=True)
        return SkipReason(
            f"Alerts: {len(found.open)} open, {len(found.started)} new, {len(found.ended)} ended."
        )

    return watch


@sensor(minimum_interval_seconds=60, default_status=_RUNNING)
def reconnection_sensor(tajo: _Tajo) -> SkipReason:
    """Finds out whether a self-paused sync's connections work again. It never resumes one."""
    with tajo.services() as services:
        working = probes.probe(services.database, services.folder)
        if working:
            judge(services.database, services.folder, ["stopped"])
    return SkipReason(f"Paused syncs whose connections were found to work again: {working}.")


@sensor(minimum_interval_seconds=10, default_status=_RUNNING)
def alert_delivery_sensor(context: SensorEvaluationContext, tajo: _Tajo) -> SkipReason:
    """Sends waiting alerts to their routes, shows them as asset checks, and pings the heartbeat."""
    with tajo.services() as services:
        delivery = outbox.deliver(services.database, backs_off=True)
        show_checks(context.instance, services.database)
        problems = delivery.problems + heartbeat.beat(services.database)
    totals = f"Messages: {delivery.delivered} delivered, {delivery.pending} waiting."
    return SkipReason(" ".join([totals, *problems]))


def show_checks(instance: DagsterInstance, database: Database) -> None:
    """Report each change of a check, whichever watcher found it."""
    checks.show_pending(
        database, lambda state: instance.report_runless_asset_event(_evaluation(state))
    )


def _evaluation(state: CheckState) -> AssetCheckEvaluation:
    page: dict[str, MetadataValue] = {}
    for alert in state.alerts:
        label = f"{alert.condition} {alert.key}".strip()
        for name, text in messages.details(alert).items():
            page[f"{label}: {name.lower()}"] = MetadataValue.text(text)
        if alert.run_id:
            page[f"{label}: run"] = MetadataValue.dagster_run(alert.run_id)
        page[f"{alert.condition}: runbook"] = MetadataValue.md(messages.runbook()[alert.condition])
    headlines = [f"{headline(alert)}." for alert in state.alerts]
    is_critical = any(KINDS[alert.condition].severity == "critical" for alert in state.alerts)
    return AssetCheckEvaluation(
        sync_key(state.sync),
        state.topic,
        passed=not state.alerts,
        metadata=page,
        severity=AssetCheckSeverity.ERROR if is_critical else AssetCheckSeverity.WARN,
        description=" ".join(headlines) or "No alert.",
    )


def _asset_checks(catalog: Catalog) -> AssetChecksDefinition:
    """One definition for all: Dagster resolves every job against every definition.

    Its op has no inputs. Otherwise a failed Materialize would skip it, hiding a failed check.
    """
    specs = {
        f"{sync.slug}__{topic}": AssetCheckSpec(topic, asset=sync_key(sync.id), description=text)
        for sync in catalog.syncs.values()
        for topic, text in TOPICS.items()
    }

    @op(out={name: Out(Nothing, is_required=False) for name in specs})
    def tajo_alerts(context: OpExecutionContext, tajo: _Tajo) -> Iterator[AssetCheckResult]:
        """Shows the alerts as the last pass found them."""
        with tajo.services() as services:
            known = {(s.sync, s.topic): s for s in checks.latest(services.database, TOPICS)}
        for key in context.selected_asset_check_keys:
            names = key.asset_key.to_user_string(), key.name
            shown = _evaluation(known.get(names) or CheckState(*names, []))
            yield AssetCheckResult(
                passed=shown.passed,
                asset_key=shown.asset_key,
                check_name=shown.check_name,
                metadata=shown.metadata,
                severity=shown.severity,
                description=shown.description,
            )

    return AssetChecksDefinition(
        node_def=tajo_alerts,
        keys_by_input_name={},
        keys_by_output_name={},
        check_specs_by_output_name=specs,
        can_subset=True,
    )
