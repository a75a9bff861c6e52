"""A model on loopback that speaks OpenAI's and Anthropic's protocols, streamed or not.

It calls the tool `search` once if it is offered, and then answers. Each call uses 7 + 3 tokens.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

PIECES = ("It ", "is ", "Paris.")
ANSWER = "".join(PIECES)
_ids = count()


def chat(request):
    head = {"id": f"c{next(_ids)}", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    deltas = [{"content": piece} for piece in PIECES]
    if "[[ ## answer ## ]]" in json.dumps(request):
        deltas = [{"content": "[[ ## answer ## ]]\n"}, *deltas]
        deltas.append({"content": "\n\n[[ ## completed ## ]]"})
    message, finish = {"content": "".join(delta["content"] for delta in deltas)}, "stop"
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        function = {"name": "search", "arguments": '{"input": "city"}'}
        call = {"index": 0, "id": f"t{next(_ids)}", "type": "function", "function": function}
        message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
        deltas = [message]
    if not request.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    choices = [{"index": 0, "delta": delta} for delta in ({"role": "assistant"}, *deltas)]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    return [
        *({**head, "choices": [each]} for each in choices),
        {**head, "choices": [], "usage": usage},
    ]


def responses(request):
    cite = {"type": "file_citation", "file_id": "f", "filename": "d7", "index": 0}
    part = {"type": "output_text", "text": ANSWER, "annotations": [cite]}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    hits = [{"filename": "d7", "text": "Paris is in France."}]
    search = {"type": "file_search_call", "id": "s", "queries": [], "results": hits}
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    whole = {"id": "r", "object": "response", "output": [search, message], "usage": usage}
    if not request.get("stream"):
        return whole
    place = {"item_id": "m", "output_index": 0, "content_index": 0}
    ending = {"type": "response.completed", "response": whole}
    if request["model"] == "failing":
        ending = {"type": "response.failed", "response": {**whole, "error": {"message": "cut off"}}}
    events = [
        {"type": "response.created", "response": {**whole, "output": [], "usage": None}},
        {"type": "response.output_item.added", "item": {**message, "content": []}, **place},
        {"type": "response.content_part.added", "part": {**part, "text": ""}, **place},
        *(
            {"type": "response.output_text.delta", "delta": p, "logprobs": [], **place}
            for p in PIECES
        ),
        {"type": "response.output_text.done", "text": ANSWER, "logprobs": [], **place},
        ending,
    ]
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def messages(request):
    cite = {"type": "search_result_location", "source": "d7", "cited_text": "Paris"}
    thought = {"type": "thinking", "thinking": "Lyon?", "signature": ""}
    usage = {"input_tokens": 5, "cache_read_input_tokens": 2, "output_tokens": 3}
    whole = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not request.get("stream"):
        return {
            **whole,
            "stop_reason": "end_turn",
            "content": [thought, {"type": "text", "text": ANSWER, "citations": [cite]}],
        }
    deltas = [{"type": "text_delta", "text": piece} for piece in PIECES]
    deltas.append({"type": "citations_delta", "citation": cite})
    start = {**whole, "content": [], "usage": {**usage, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": thought},
        {"type": "content_block_delta", "index": 0, "delta": {**thought, "type": "thinking_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 1, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 1},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 3},
        },
        {"type": "message_stop"},
    ]


def reply_to(path, request):
    """The media type and the body."""
    endpoints = {"completions": chat, "responses": responses, "messages": messages}
    reply = endpoints[path.partition("?")[0].rpartition("/")[2]](request)
    if not isinstance(reply, list):
        return "application/json", json.dumps(reply)
    names = (f"event: {each['type']}\n" if "type" in each else "" for each in reply)
    events = (f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(names, reply, strict=True))
    return "text/event-stream", "".join(events) + "data: [DONE]\n\n" * ("choices" in reply[0])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, body = reply_to(self.path, request)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
