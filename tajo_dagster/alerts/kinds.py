"""Every alert: its topic, its severity and its fixed words. Its name is its runbook heading."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from tajo_dagster.alerts import conditions as when
from tajo_dagster.alerts.conditions import Verdict
from tajo_dagster.alerts.facts import Alert

Severity = Literal["critical", "warning", "info"]

# Each topic is one sensor, and one asset check on every sync.
TOPICS = {
    "zero_records": "Successful runs in a row that found zero records.",
    "silence": "No successful scheduled run in 24 hours, or in the sync's own silence_after.",
    "stopped": "A pause, or a publication that is no longer valid.",
    "failures": "Runs that failed for good, and reads that Shopify's own count contradicts.",
    "data": "Held changes, rejections, unusual volume and differences between the two sides.",
    "upkeep": "An overdue sweep, an API version near its end, or a dead alert route.",
}


class Kind(NamedTuple):
    topic: str
    severity: Severity
    judge: Callable[[Any], Verdict]
    headline: str
    risk: str
    step: str  # may hold {subject} and {key}
    ended: str
    scope: Literal["sync", "workspace", "deployment"] = "sync"


_STALE = "Brevo falls behind Shopify. Nothing is lost: the cursor is kept."
_UNHEARD = "Brevo falls behind Shopify, and people who unsubscribe may stay mailable."
_RESUME = "tajo publish {subject}"

KINDS = {
    "zero-records": Kind(
        "zero_records",
        "warning",
        when.empty_runs,
        "finds zero records",
        "If the shop is not quiet, its changes are not reaching Brevo.",
        "Run tajo reconcile {subject}. If the shop is only quiet, raise policy.empty_runs.",
        "It is no longer past its limit of empty runs.",
    ),
    "silence": Kind(
        "silence",
        "critical",
        when.silence,
        "is silent",
        _UNHEARD,
        "Run tajo status {subject}, and check that the daemon and the schedule are running.",
        "A scheduled run has succeeded within the limit.",
    ),
    "workspace-silence": Kind(
        "silence",
        "critical",
        when.workspace_silence,
        "is silent as a whole",
        _UNHEARD,
        "Check that the daemon is running, then run tajo doctor.",
        "A scheduled run has succeeded within the limit.",
        "workspace",
    ),
    "run-failed": Kind(
        "failures",
        "warning",
        when.run_failed,
        "is failing",
        f"{_STALE} If runs keep failing, the sync stops until a person resumes it.",
        "Fix what the error names. tajo doctor checks keys, scopes and lists.",
        "A run has succeeded.",
    ),
    "unreadable-read": Kind(
        "failures",
        "warning",
        when.unreadable,
        "got a short read from Shopify",
        _STALE,
        "Runs read it again by themselves. If the count is what is wrong, accept it with "
        "tajo release {subject} and the hold's name.",
        "A later read was whole, or a person accepted the count.",
    ),
    "withdrawals-failed": Kind(
        "failures",
        "critical",
        when.withdrawals_failed,
        "cannot pass on unsubscribes",
        "People who unsubscribed in Shopify stay mailable in Brevo.",
        "Hold campaigns to this list, and fix what the error names.",
        "Unsubscribes reach Brevo again.",
    ),
    "sweep-failed": Kind(
        "failures",
        "warning",
        when.sweep_failed,
        "failed to sweep or reconcile",
        "Deletions and differences go unnoticed.",
        "Fix what the error names, then run tajo sweep {subject}.",
        "A sweep or reconciliation has succeeded.",
    ),
    "self-paused": Kind(
        "stopped",
        "critical",
        when.self_paused,
        "paused itself",
        f"{_STALE} Only unsubscribes are still tried.",
        f"Fix what the error names, then resume it: {_RESUME}",
        "A person has resumed it.",
    ),
    "ready-to-resume": Kind(
        "stopped",
        "info",
        when.ready_to_resume,
        "can be resumed",
        "It stays stopped until a person resumes it.",
        f"If the last error's cause is gone, resume it: {_RESUME}",
        "A person has acted on it.",
    ),
    "paused": Kind(
        "stopped",
        "warning",
        when.paused,
        "was paused",
        "Nothing reaches Brevo, unsubscribes included.",
        f"Resume it before the next campaign: {_RESUME}",
        "A person has resumed it.",
    ),
    "invalid-publication": Kind(
        "stopped",
        "critical",
        when.invalid_publication,
        "no longer matches its publication",
        f"Its runs are refused. {_STALE}",
        f"Undo the change, or run tajo preview {{subject}} and {_RESUME}.",
        "It matches its publication again.",
    ),
    "held-changes": Kind(
        "data",
        "warning",
        when.held_changes,
        "is holding a mass change",
        "The list lacks these changes. Other changes and explicit unsubscribes go on.",
        "If the change is meant, run tajo release {subject} {key}",
        "The hold was released, or its records changed back.",
    ),
    "rejections": Kind(
        "data",
        "warning",
        when.rejections,
        "has a spike in rejections",
        "These records are missing or out of date in Brevo.",
        "See tajo problems {subject}, then correct the records or the rule.",
        "Rejections are back under the threshold.",
    ),
    "volume-surge": Kind(
        "data",
        "warning",
        when.volume_surge,
        "sees far more changes than usual",
        "A faulty import or app in Shopify may be overwriting good data in Brevo.",
        "Find what changed these records. To stop it spreading, run tajo pause {subject}.",
        "Volume is within its usual range.",
    ),
    "volume-drop": Kind(
        "data",
        "warning",
        when.volume_drop,
        "sees far fewer changes than usual",
        "The shop may be in trouble, or its changes may not be reaching Brevo.",
        "Compare with Shopify's admin, and run tajo reconcile {subject}.",
        "Volume is within its usual range.",
    ),
    "mailable-without-consent": Kind(
        "data",
        "critical",
        when.mailable_without_consent,
        "has contacts mailable without consent",
        "A campaign would reach people who have not agreed to it.",
        "Hold campaigns to this list, and run tajo reconcile {subject} --repair.",
        "The latest comparison found none.",
    ),
    "differences": Kind(
        "data",
        "warning",
        when.differences,
        "differs from Brevo",
        "Campaigns and automations use missing or wrong data.",
        "See tajo differences {subject}, then run tajo reconcile {subject} --repair.",
        "The latest comparison found none.",
    ),
    "sweep-overdue": Kind(
        "upkeep",
        "warning",
        when.sweep_overdue,
        "is overdue for its sweep",
        "Deletions, and changes that moved no timestamp, are not reaching Brevo.",
        "Run tajo sweep {subject}, and check that the daily schedule is running.",
        "A sweep has reached its end.",
    ),
    "api-retirement": Kind(
        "upkeep",
        "warning",
        when.api_retirement,
        "uses a Shopify API version near retirement",
        "Once Shopify retires the version, every run fails.",
        "Upgrade Tajo.",
        "Tajo uses a newer version.",
        "workspace",
    ),
    "dead-route": Kind(
        "upkeep",
        "warning",
        when.dead_route,
        "has a dead alert route",
        "Whoever relies on that route is hearing nothing. Its messages wait for it.",
        "Check the URL in {key} and the service behind it, then run tajo watch.",
        "The route has no overdue message.",
        "workspace",
    ),
    "postgres-unreachable": Kind(
        "",
        "critical",
        lambda _: when.AS_BEFORE,
        "cannot reach Postgres",
        f"No sync runs and no other alert is raised. {_UNHEARD}",
        "Bring Postgres back, then run tajo watch.",
        "Postgres answers again.",
        "deployment",
    ),
}


def headline(alert: Alert) -> str:
    return f"{alert.subject} {KINDS[alert.condition].headline}"
