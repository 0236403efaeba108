"""A model that says what a test tells it to, behind Ollama's wire protocol on loopback."""

import json
import threading

from tests import briefs
from tests.llm.stand_in import StandIn

PATIENCE = 60  # seconds


class Pause:
    """A reply that stops halfway until the test lets it go on."""

    def __init__(self, code):
        self.code = code
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self):
        assert self.reached.wait(PATIENCE), "the model was never asked"

    def release(self):
        self.released.set()


class CutOff(str):
    """A reply that ends at the token limit."""


class ScriptedModel(StandIn):
    """`say` queues replies, and the last one repeats.

    A reply is the whole function or file, without a fence; what the product has prefilled for the
    model is left out of it. It may also be a `Pause`, a `CutOff`, or a function from the prompt's
    text to a reply, which is also the place to act while the model "thinks".
    """

    spec = "ollama:smollm2"  # by this name, the catalog gives it the small profile

    def __init__(self):
        super().__init__()
        self.environment = {"OLLAMA_HOST": self.url, "SPINE_MODEL": self.spec}
        self.requests = []  # the body of each chat request, but for the brief's
        self.choices = []  # the prompts of those
        self.label = None  # what it takes any request for
        self._replies = [""]
        self._pauses = []
        self.routes = {"/api/show": self._show, "/api/chat": self._chat}

    def _show(self, request):
        request.lines({})

    def __exit__(self, *error):
        for pause in self._pauses:
            pause.release()
        self.shutdown()
        super().__exit__(*error)

    def say(self, *replies):
        self._replies = [*replies]

    @property
    def prompts(self):
        return [_text(body) for body in self.requests]

    def _chat(self, request):
        prompt, last = _text(request.body), request.body["messages"][-1]
        if briefs.CLOSED_CHOICE in prompt.partition("\n")[0]:
            self.choices.append(prompt)
            request.begin()
            _send(request, briefs.picks(request.body, self.label), done=True, done_reason="stop")
            return
        self.requests.append(request.body)
        reply = self._replies.pop(0) if self._replies[1:] else self._replies[0]
        reply = reply(prompt) if callable(reply) else reply
        pause = reply if isinstance(reply, Pause) else None
        prefill = last["content"] if last["role"] == "assistant" else ""
        text = _continuation(prefill, pause.code if pause else reply)

        request.begin()
        _send(request, text[: len(text) // 2])
        if pause:
            self._pauses.append(pause)
            pause.reached.set()
            pause.released.wait(PATIENCE)
        _send(request, text[len(text) // 2 :])
        _send(
            request,
            "",
            done=True,
            done_reason="length" if isinstance(reply, CutOff) else "stop",
            prompt_eval_count=len(prompt) // 3,
            eval_count=len(text) // 3,
        )


def _text(body):
    return "\n".join(message["content"] for message in body["messages"])


def _continuation(prefill, code):
    opening = prefill.partition("\n")[2]  # the first line is the fence
    if code.startswith(opening):
        return code.removeprefix(opening)
    lines = code.splitlines(keepends=True)
    while lines and lines[0].strip() and lines[0].strip() in opening:
        del lines[0]
    return ("" if opening.endswith("\n") else "\n") + "".join(lines)


def _send(request, text, **fields):
    chunk = {"message": {"role": "assistant", "content": text}, "done": False, **fields}
    request.wfile.write(json.dumps(chunk).encode() + b"\n")
