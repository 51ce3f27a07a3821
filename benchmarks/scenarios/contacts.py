"""Contacts without rate limits: the first load against dlt, and all that follows a load."""

from benchmarks import checks
from benchmarks.measuring import Cost
from benchmarks.report import Report
from benchmarks.stand import CONTACTS, Stand, set_up

USUAL, LARGE = 100_000, 1_000_000
MEMORY_MEGABYTES = 450
_PEERS = {"rows": "dlt", "imports": "dlt with one row per import"}


def usual(report: Report) -> None:
    """100,000 customers: first load against dlt, re-read, and each operation."""
    _whole_life(report, report.scaled(USUAL), times_dlt=1.5)


def large(report: Report) -> None:
    """1,000,000 customers: the same."""
    _whole_life(report, report.scaled(LARGE), times_dlt=2)


def memory(report: Report) -> None:
    """The first load's peak memory at 1,000,000 and 2,000,000. Flat means within a tenth."""
    peaks = []
    for size in (report.scaled(LARGE), report.scaled(2 * LARGE)):
        with set_up(customers=size) as stand:
            stand.publish(CONTACTS)
            peaks.append(report.cost(f"Memory: load of {size:,}", first_load(stand)).megabytes)
    report.judge("Peak memory at twice the size", peaks[1] / peaks[0], "at most", 1.1, "{:.2f}x")


def floor(report: Report) -> None:
    """1,000,000 customers: dlt against a bare script that stores and reads back, as a bound."""
    size = report.scaled(LARGE)
    with set_up(customers=size) as stand:
        stand.publish(CONTACTS)  # which creates the attributes
        dlt = report.cost(f"Floor: {size:,} by dlt", _peer(stand, "dlt_load", "rows"))
        bare = _peer(stand, "bare_load", stand.database_url)
    report.cost(f"Floor: {size:,} by the bare script", bare)
    report.judge("The bare script's speed against dlt", dlt.wall / bare.wall, "over", 2, "{:.2f}x")


def first_load(stand: Stand) -> Cost:
    cost = stand.load(CONTACTS)
    checks.expect("the number of writes", cost.writes, checks.contacts(stand.shop))
    return cost


def idle_runs(report: Report, stand: Stand, of: str) -> None:
    """The two ticks after a load."""
    stand.next_tick()
    _judge_idle(report, f"{of}: idle run from the terminal", stand.load(CONTACTS))
    stand.next_tick()
    cost, seconds = stand.probe("launch", CONTACTS)
    cost.wall = seconds
    _judge_idle(report, f"{of}: idle run launched by Dagster", cost)
    report.notes.append(
        "A launched run is timed from its launch to its end, without the queue. Its CPU and memory "
        "figures are those of the launching processes, and only a rough guide."
    )


def _judge_idle(report: Report, name: str, cost: Cost) -> None:
    checks.expect("the number of writes in an idle run", cost.writes, 0)
    report.cost(name, cost)
    report.judge(f"{name}: time", cost.wall, "at most", 3, "{:.2f} s")
    report.judge(f"{name}: vendor requests", cost.requests, "at most", 5, "{:.0f}")


def _whole_life(report: Report, size: int, times_dlt: float) -> None:
    """Everyone starts with an empty Brevo account and waits for an export of their own."""
    of = f"{size:,} customers"
    with set_up(customers=size) as stand:
        preview, publish = stand.publish(CONTACTS)
        report.cost(f"{of}: preview", preview)
        report.cost(f"{of}: publish", publish)
        peers = {name: _peer(stand, "dlt_load", way) for way, name in _PEERS.items()}
        load = report.cost(f"{of}: first load", first_load(stand))
        for name, peer in peers.items():
            report.cost(f"{of}: first load by {name}", peer)
            speed = peer.wall / load.wall
            report.judge(f"{of}: speed against {name}", speed, "at least", times_dlt, "{:.2f}x")
        report.judge(f"{of}: peak memory", load.megabytes, "under", MEMORY_MEGABYTES, "{:.0f} MB")

        idle_runs(report, stand, of)
        again = report.cost(f"{of}: re-read", _read_all(stand, size, "run", CONTACTS, "--all"))
        report.judge(f"{of}: re-read over first load", again.wall / load.wall, "under", 1, "{:.2f}")
        report.judge(f"{of}: writes in the re-read", again.writes, "at most", 0, "{:.0f}")
        report.cost(f"{of}: sweep", _read_all(stand, size, "sweep", CONTACTS))
        report.cost(f"{of}: reconcile", _read_all(stand, size, "reconcile", CONTACTS))

        report.cost(f"{of}: explain", stand.tajo("explain", CONTACTS, "acme-1@example.com"))
        report.cost(f"{of}: status", stand.tajo("status"))
        report.cost(f"{of}: key pruning", _prune(stand))
        checks.contacts(stand.shop)
    report.notes.append(
        "The sandbox has no rate limits or latency unless a row says so. It assumes that an "
        "export or import takes 0.05 s plus its own CPU time; the real vendors take longer."
    )


def _peer(stand: Stand, module: str, argument: str) -> Cost:
    cost, _ = stand.python(f"peers.{module}", argument)
    checks.contacts(stand.shop)
    stand.shop.post("reset-brevo")
    return cost


def _read_all(stand: Stand, size: int, *command: str) -> Cost:
    cost = stand.tajo(*command)
    read = stand.sql("SELECT (counts->>'read')::int FROM attempts ORDER BY finished_at DESC")
    checks.expect(f"the number of records that {command[0]} read", read, size)
    return cost


def _prune(stand: Stand) -> Cost:
    """Every key of the load falls due at once."""
    stand.sql("UPDATE deliveries SET completed_at = completed_at - interval '8 days'")
    cost, _ = stand.probe("prune")
    checks.expect("the number of key rows left", stand.sql("SELECT count(*) FROM deliveries"), 0)
    return cost
