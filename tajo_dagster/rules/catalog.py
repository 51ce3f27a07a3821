"""The folder of workspace files."""

import difflib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tajo_dagster.errors import UsageError
from tajo_dagster.local.environment import setting
from tajo_dagster.rules.sync import Sync, Workspace
from tajo_dagster.rules.values import slug
from tajo_dagster.rules.workspace_file import read_workspace


@dataclass(frozen=True)
class Catalog:
    workspaces: dict[str, Workspace]
    """By name."""
    syncs: dict[str, Sync]
    """By id."""
    broken: dict[str, str]
    """What is wrong, by the name of the workspace."""


def syncs_folder(folder: Path | str | None = None) -> Path:
    return Path(folder or setting("TAJO_SYNCS") or "syncs").expanduser()


def load_workspaces(folder: Path | str | None = None) -> Catalog:
    """Every workspace that can be read. A missing folder holds none."""
    files = _files(syncs_folder(folder))
    workspaces, broken = {}, {}
    for name in files:
        try:
            workspaces[name] = _load(name, files)
        except UsageError as error:
            broken[name] = str(error)
    syncs = {sync.id: sync for each in workspaces.values() for sync in each.syncs.values()}
    return Catalog(workspaces, syncs, broken)


def load_sync(sync_id: str, folder: Path | str | None = None) -> Sync:
    """One sync as its file defines it now. Reads no other file, unless to suggest a name."""
    folder = syncs_folder(folder)
    files = _files(folder)
    workspace, _, name = sync_id.partition("/")
    if workspace in files:
        syncs = _load(workspace, files).syncs
        if name in syncs:
            return syncs[name]
        known = [sync.id for sync in syncs.values()]
    else:
        known = list(load_workspaces(folder).syncs)
    if close := difflib.get_close_matches(sync_id[:200].lower(), known, cutoff=0.5):
        fix = f"Did you mean {' or '.join(close)}?"
    elif known:
        fix = f"Name one as workspace/sync, such as {', '.join(known[:5])}."
    else:
        fix = "Write a workspace file with tajo init, or set TAJO_SYNCS to its folder."
    raise UsageError(f"There is no sync {sync_id[:200]!r} in {folder.absolute()}. {fix}")


def _files(folder: Path) -> dict[str, list[Path]]:
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UsageError(
            f"Cannot list {folder}: {error.strerror}. Set TAJO_SYNCS to a readable folder."
        ) from None
    files = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            files[path.stem].append(path)
    return dict(files)


def _load(name: str, files: dict[str, list[Path]]) -> Workspace:
    path, *twins = files[name]
    if twins:
        raise UsageError(f"{path}: {twins[0].name} defines the same workspace. Remove either.")
    first = next(other for other in files if slug(other) == slug(name))
    if first != name:
        raise UsageError(f"{path}: Dagster would give it and {first} one name. Rename the file.")
    return read_workspace(path)
