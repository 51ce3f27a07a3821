"""`tajo dev`: Dagster's webserver and daemon on this machine."""

import fcntl
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from tajo_dagster.cli import output
from tajo_dagster.errors import TajoError, UsageError

if TYPE_CHECKING:
    from tajo_dagster.local.processes import Supervisor

HOST = "127.0.0.1"  # the UI has no login
USUAL_PORT = 3000
START_SECONDS = 180

Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=65535, help="For the UI. Default: 3000, or a free one."),
]


def dev(port: Port = None) -> None:
    """Run the schedules and serve the UI, on loopback, until Ctrl-C."""
    from tajo_dagster.local.environment import setting
    from tajo_dagster.local.home import home
    from tajo_dagster.local.postgres import private_cluster
    from tajo_dagster.rules import load_workspaces, syncs_folder

    catalog, port = load_workspaces(), free_port(port)
    for fault in catalog.broken.values():
        output.complain(fault)
    if not catalog.syncs:
        raise UsageError(
            f"There is no usable sync in {syncs_folder().absolute()}. "
            "Write one with tajo init, or try tajo demo."
        )
    with supervising(home() / "tajo-dev", "tajo dev") as supervisor:
        if not setting("TAJO_DATABASE_URL") and private_cluster().start():
            supervisor.on_stop(private_cluster().stop)
        address = serve(supervisor, port)
        output.say(f"Tajo is running at {address}", "bold green")
        output.say(f"Dagster's logs are in {home()}. Ctrl-C stops it.")
        supervisor.wait()


def stop_database() -> None:
    """Stop the private Postgres. The next command starts it again."""
    from tajo_dagster.local.postgres import private_cluster

    private_cluster().stop()
    output.say("The private Postgres is stopped.")


@contextmanager
def supervising(stem: Path, command: str) -> Iterator["Supervisor"]:
    """Only one at a time: two daemons on one database would disturb each other."""
    from tajo_dagster.local.processes import Supervisor

    with _lock_file(stem) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"{command} is already running. Stop it with Ctrl-C first.") from None
        with Supervisor(roster=stem.with_suffix(".pids")) as supervisor:
            try:
                yield supervisor
            except KeyboardInterrupt:
                with suppress(OSError):  # the terminal may be gone
                    output.say("\nStopping. Another Ctrl-C skips the wait.")
                raise
    output.say("Stopped.")


def serve(supervisor: "Supervisor", port: int) -> str:
    """Start the daemon and the webserver. Returns the address, once the UI answers there."""
    from tajo_dagster.defs.instance import prepare_home
    from tajo_dagster.local.environment import setting

    address = f"http://{HOST}:{port}"
    env = prepare_home() | {"TAJO_UI_URL": setting("TAJO_UI_URL") or address}
    folder = Path(env["DAGSTER_HOME"])
    for name, command in (
        ("daemon", ["dagster._daemon", "run"]),
        ("webserver", ["dagster_webserver", "--host", HOST, "--port", str(port)]),
    ):
        (log := folder / f"{name}.log").unlink(missing_ok=True)
        arguments = [sys.executable, "-m", *command, "--workspace", "workspace.yaml"]
        supervisor.start(name, arguments, env=env, cwd=folder, log=log)
    if not supervisor.wait_until(lambda: _answers(port), START_SECONDS):
        raise TajoError(f"The webserver did not start. See {folder / 'webserver.log'}.")
    return address


def free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        try:
            with socket.create_server((HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise UsageError(f"Port {wanted} is in use or not allowed. Give another, or leave --port out.")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _lock_file(stem: Path) -> IO[str]:
    try:
        return stem.with_suffix(".lock").open("a")
    except OSError as error:
        raise UsageError(
            f"Cannot write to {stem.parent}: {error.strerror}. "
            "Set TAJO_HOME to a folder that you can write to."
        ) from None
