"""Which job, config and tags carry a ticket."""

from dagster import RunRequest

from tajo_dagster.defs import keys
from tajo_dagster.defs.backfills import backfill_config
from tajo_dagster.defs.jobs import TICKETED
from tajo_dagster.store.attempts import Attempt, Request


def run_request(attempt: Attempt) -> RunRequest:
    request, sync_id = attempt.request, attempt.sync
    label: str
    if job := TICKETED.get(request.kind):
        name, label = job.name, request.kind
        form: dict[str, object] = {"sync": sync_id}
        if request.kind == "reconcile":
            form |= {"repair": request.repair, "revive_deleted": request.revive}
        config = {"ops": {name: {"config": form}}}
    elif request in (Request("scheduled"), Request("person")):
        name, label, config = keys.sync_job_name(sync_id), "sync", {}
    else:
        name, label, config = keys.backfill_job_name(sync_id), "backfill", backfill_config(request)
    tags = keys.job_tags(label, sync_id, is_long=request.gives_way)
    tags |= {keys.TICKET_TAG: attempt.id, "tajo/attempt": str(attempt.number)}
    return RunRequest(attempt.id, config, tags, job_name=name)
