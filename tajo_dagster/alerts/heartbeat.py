"""Tells an outside monitor that the watch is alive, since a dead daemon cannot say otherwise."""

from contextlib import closing

from tajo_dagster.alerts.kinds import TOPICS
from tajo_dagster.local.environment import setting
from tajo_dagster.store.database import Database
from tajo_dagster.transport import Http, NoReplyError

SETTING = "TAJO_HEARTBEAT_URL"
TIMEOUT = (4.0, 4.0)


def beat(database: Database) -> list[str]:
    """Ping if every topic has been judged since the last ping. Returns what went wrong."""
    if not (url := setting(SETTING)):
        return []
    watched = {row[0]: row[1] for row in database.rows("alerts.watched")}
    last = watched.get("heartbeat")
    if any(topic not in watched or (last and watched[topic] <= last) for topic in TOPICS):
        return []
    database.rows("alerts.mark_watched", names=["heartbeat"])
    try:
        with closing(Http(SETTING, timeout=TIMEOUT)) as http, http.open("GET", url) as response:
            status = response.status_code
    except NoReplyError as error:
        return [str(error)]
    return [] if status < 300 else [f"{SETTING} answered with {status}. Check the URL."]
