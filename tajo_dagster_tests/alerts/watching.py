"""A webhook on loopback, and ways to let time pass for the watch."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tajo_dagster.alerts.kinds import KINDS
from tajo_dagster.alerts.watch import watch_once

_TIMES = {
    "tallies": "first_at last_at succeeded_at failing_since failed_at empty_since swept_at "
    "compared_at",
    "publications": "at",
    "syncs": "changed_at",
    "records": "settled_at",
    "holds": "created_at",
    "alerts": "since",
    "outbox": "created_at due_at",
    "probes": "at",
    "watches": "at",
}


class Webhook:
    """Keeps what it accepts. `before` runs ahead of each answer, and may block it."""

    def __init__(self):
        self.received, self.calls, self.status, self.before = [], [], 200, lambda: None
        self._read, hook = 0, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                hook.calls.append(self.path)
                status = hook.before() or hook.status
                if status < 300 and body:
                    hook.received.append(json.loads(body))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was killed
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://{self.address}/s3cret-path"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def told(self):
        """Each message as `+condition subject` for a start, or with a minus for an end."""
        return [_short(message["title"]) for message in self.received]

    def news(self):
        told = self.told()
        fresh, self._read = told[self._read :], len(told)
        return fresh


def _short(title):
    level, subject, headline = title.split(" ", 2)
    [name] = [name for name, kind in KINDS.items() if kind.headline == headline]
    return f"{'-' if level == 'RESOLVED:' else '+'}{name} {subject}"


class Watch:
    def __init__(self, tajo, hook):
        self.tajo, self.hook = tajo, hook

    def once(self):
        return watch_once(self.tajo.folder)

    def news(self):
        """What a pass tells the webhook. A second pass must add nothing."""
        report = self.once()
        assert (report.exit_code, report.problems) == (0, [])
        fresh = self.hook.news()
        self.once()
        assert self.hook.news() == []
        return sorted(told.removesuffix(" acme/contacts") for told in fresh)

    @property
    def last(self):
        return self.hook.received[-1]["message"]


def route(tajo, name, url, workspace="acme"):
    tajo.setenv(name, url)
    tajo.documents[workspace].setdefault("alerts", []).append({"url_env": name})
    tajo.save(workspace)


def age(tajo, interval):
    """Postgres's clock cannot be moved, so what it stamped is moved back."""
    for table, columns in _TIMES.items():
        moved = ", ".join(f"{name} = {name} - %(by)s::interval" for name in columns.split())
        tajo.sql(f"UPDATE {table} SET {moved}", by=interval)
    # In two steps, as the days are a key.
    tajo.sql("UPDATE volumes SET day = day + 10000")
    tajo.sql(
        "UPDATE volumes SET day = day - 10000 - extract(day FROM %(by)s::interval)::int",
        by=interval,
    )
