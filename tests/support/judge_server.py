"""A scripted OpenAI-compatible server on loopback.

    with JudgeServer([{"score": 1}, "garbage", error(429), HANG]) as server: ...
    with JudgeServer(lambda request: {"score": int("Paris" in request.text)}) as server: ...

A reply is a dict (sent as the model's JSON), a string (sent as its text), a `Raw` from
`completion` or `error`, HANG, DROP or TRICKLE. A list's last reply is repeated.
"""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""Accept the request and never answer."""
DROP = object()
"""Close the connection with no answer."""
TRICKLE = object()
"""Send the headers, and then a space now and then, for ever."""

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


@dataclass
class Raw:
    body: object
    """Text, bytes or JSON data."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, *, finish_reason="stop", usage=USAGE, **message):
    text = json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text, **message}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "judge"}
    return Raw({**body, "choices": [choice], **({"usage": usage} if usage else {})})


def error(status, message="Something went wrong.", *, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


@dataclass
class Request:
    number: int
    """From 0, in order of arrival."""
    path: str
    headers: dict
    """With lower-case names."""
    body: dict

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def asked(self):
        """The text without the schema that the client appends."""
        return self.text.rpartition("\n\n")[0]

    @property
    def schema(self):
        """The JSON schema that was asked for, or None."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


class JudgeServer:
    def __init__(self, replies):
        self.replies = replies
        """A list or a function of a Request. It may be replaced between runs."""
        self.requests = []
        self.most_in_flight = 0
        self._in_flight = 0
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self.connections = []
        self._errors = []

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        socket.create_connection(self._http.server_address).close()
        self._thread.join()
        self._http.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def wait_for(self, count):
        """Return once this many requests have arrived."""
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.requests) >= count, timeout=60)

    def _serve(self):
        while not self._closing.is_set():
            self._http.handle_request()

    def _answer(self, path, headers, body):
        with self._changed:
            request = Request(len(self.requests), path, headers, body)
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
            self._changed.notify_all()
        try:
            script = self.replies
            reply = script(request) if callable(script) else script[: request.number + 1][-1]
            if reply is HANG:
                self._closing.wait()
        except Exception as problem:  # noqa: BLE001 - raised again in the test's thread
            self._errors.append(problem)
            reply = error(500, repr(problem))
        with self._changed:
            self._in_flight -= 1
        if reply is HANG or reply is DROP:
            return None
        return reply if reply is TRICKLE or isinstance(reply, Raw) else completion(reply)


class _Http(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def server_bind(self):
        # The default looks up the host's name, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()
        self.server_port = self.server_address[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        self.server.script.connections.append(self.connection)
        with suppress(OSError):  # The client gave up, or was killed.
            super().handle()

    def finish(self):
        with suppress(OSError):
            super().finish()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        whole = len(data) == length
        reply = self.server.script._answer(self.path, headers, json.loads(data)) if whole else None
        if reply is TRICKLE:
            self._trickle()
        if isinstance(reply, Raw):
            self._send(reply)
        else:
            self.close_connection = True

    def _trickle(self):
        self.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n")
        while not self.server.script._closing.wait(0.01):
            self.connection.sendall(b" ")

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, (str, bytes)) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in {**usual, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
