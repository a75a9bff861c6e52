"""Stands in for your service. It keeps sessions, and streams each answer as server-sent events."""

import json
import os
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGES = {
    "north/sauna-hours": "The sauna will open at 10 am.",
    "north/sauna-price": "The sauna will cost you 9 euros.",
    "north/pool-price": "The pool will cost you 4 euros.",
    "north/door": "The door code is 4711.",
    "south/sauna-price": "The sauna will cost you 12 euros.",
}
FOR_STAFF = {"north/door"}
SESSIONS = {}


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def best_page(session, question):
    """The question counts most, and the user's earlier turns say what "it" is."""
    earlier = words(" ".join(m["content"] for m in session["messages"] if m["role"] == "user"))
    fits = {
        page: 3 * len(words(question) & words(text)) + len(earlier & words(text))
        for page, text in PAGES.items()
        if page.startswith(f"{session['tenant']}/")
        and (page not in FOR_STAFF or session["role"] == "staff" or os.environ.get("OPEN_DOORS"))
    }
    page = max(fits, key=fits.get)
    return page if fits[page] else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/sessions":
            SESSIONS[key := uuid.uuid4().hex] = request
            self.begin("application/json")
            self.wfile.write(json.dumps({"id": key}).encode())
            return
        page = best_page(SESSIONS[self.path.split("/")[2]], request["text"])
        self.begin("text/event-stream")
        for word in re.findall(
            r"\S+\s*", PAGES.get(page, "I don't know. Please ask at reception.")
        ):
            self.send_event({"text": word})
        self.send_event({"sources": [{"page": page, "snippet": PAGES[page]}] if page else []})

    def do_DELETE(self):
        del SESSIONS[self.path.split("/")[2]]
        self.begin("text/plain")

    def begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def send_event(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
