"""Short ways to have a stand-in play a model server."""

import json
from dataclasses import replace

from spine_tui.llm.provider import Message, Tuning
from spine_tui.llm.registry import open_provider

HELLO = {"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}]}
DONE = {"done": True, "done_reason": "stop", "prompt_eval_count": 12, "eval_count": 2}


def stream(*chunks):
    def answer(request):
        request.begin(200, {"Content-Type": "text/event-stream"})
        for chunk in chunks:
            name = f"event: {chunk['type']}\n" if "type" in chunk else ""
            request.wfile.write(f"{name}data: {json.dumps(chunk)}\n\n".encode())

    return answer


def refuse(status, message):
    return lambda request: request.lines({"error": {"message": message}}, status=status)


def page(answer):
    return lambda request: request.lines(answer)


def serving(stand_in, kind, *answers, name="m", **tuning):
    """It gives the answers in turn, and the last one repeats."""
    queue = [*answers]
    path = "/v1/messages" if kind == "anthropic" else "/v1/chat/completions"
    stand_in.routes[path] = lambda request: (queue.pop(0) if queue[1:] else queue[0])(request)
    address, tuning = f"{stand_in.url}/v1", Tuning(**tuning)
    return open_provider(f"{kind}:{name}", base_url=address, api_key="k3y-k3y", tuning=tuning)


def posts(stand_in):
    return [request.body for request in stand_in.seen if request.command == "POST"]


def says(text, key="content"):
    return {"message": {key: text}}


def as_ollama(stand_in, chat, shown=None, **settings):
    stand_in.routes["/api/show"] = page(shown or {})
    stand_in.routes["/api/chat"] = chat
    return open_provider("ollama:m", base_url=stand_in.url, **settings)


def next_round(request, reply, result="text"):
    results = (Message("tool", result, call_id=call.id) for call in reply.calls)
    said = Message("assistant", reply.text, reply.calls)
    return replace(request, messages=(*request.messages, said, *results))
