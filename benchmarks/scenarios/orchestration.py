"""What Dagster adds to a run, and how it bears many syncs."""

from benchmarks import checks
from benchmarks.report import Report
from benchmarks.scenarios.contacts import USUAL, first_load, idle_runs
from benchmarks.stand import CONTACTS, SYNCS, set_up


def idle(report: Report) -> None:
    """Only the idle runs of `contacts`: from the terminal, and launched by Dagster."""
    size = report.scaled(USUAL)
    with set_up(customers=size) as stand:
        stand.publish(CONTACTS)
        first_load(stand)
        idle_runs(report, stand, f"{size:,} customers")


def many_syncs(report: Report) -> None:
    """500 published syncs in 125 workspaces: loading the definitions, and each sensor's tick."""
    workspaces = ["acme", *(f"shop{number}" for number in range(1, report.scaled(125)))]
    syncs = [f"{workspace}/{name}" for workspace in workspaces for name in SYNCS]
    name = f"{len(syncs)} syncs"
    with set_up() as stand:
        for workspace in workspaces:
            stand.add_workspace(workspace)
        stand.probe("publish", *syncs)
        load, schedules = stand.probe("load")
        checks.expect("a schedule for each sync", schedules >= len(syncs), True)
        checks.expect("the number of requests while loading", load.requests, 0)
        cost, ticks = stand.probe("tick")
    report.cost(f"{name}: definitions load", load)
    report.cost(f"{name}: a load, then three ticks of each sensor", cost)
    report.judge(f"{name}: definitions load, whole process", load.wall, "at most", 5, "{:.2f} s")
    for sensor, seconds in ticks.items():
        report.judge(f"{name}: slowest tick of {sensor}", max(seconds), "under", 2, "{:.2f} s")
