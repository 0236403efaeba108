"""A scripted capable model behind the OpenAI wire protocol, with native tool calls."""

import json

from tests import briefs
from tests.llm.stand_in import StandIn


def call(tool, **arguments):
    return [(tool, json.dumps(arguments))]


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


def write(path, content):
    return call("write_file", file_path=path, content=content)


def part(name, *files, needs=(), **more):
    return {
        "id": name,
        "title": f"Part {name}",
        "target_files": files,
        "execution_requirements": [f"Build {name}."],
        "acceptance_criteria": [f"{name} works"],
        "dependencies": needs,
        **more,
    }


def plan(*slices):
    return {"architecture_overview": "One module for each job.", "feature_slices": slices}


def objection(*suggestions, **more):
    return {"reason": "Not yet.", "suggestions": suggestions, "status": "NEEDS_REVISION", **more}


class CutOff(str):
    pass


class CapableModel(StandIn):
    """`on` queues the replies to prompts that hold a text; the last reply repeats.

    A reply is text, a dict for a JSON answer, a list of calls and words, or a function from the
    request's body to one of those. Texts given later are tried first.
    """

    def __init__(self, name="scripted"):
        super().__init__()
        self.name = name
        self.environment = {"OPENAI_BASE_URL": f"{self.url}/v1", "SPINE_MODEL": f"openai:{name}"}
        self.requests = []
        self._scripts = []
        self.routes = {"/v1/chat/completions": self._chat}
        self.on("", "Done.")
        self.on("You write tests", "")
        self.label = None  # what it takes any request for
        self.on("You classify a request", lambda body: briefs.record(prompt_of(body), self.label))
        self.on(briefs.CLOSED_CHOICE, lambda body: briefs.picks(body, self.label))
        self.on("short specification", {"summary": "As asked.", "requirements": ["It works."]})
        self.on("You review a", {"reason": "It is sound.", "status": "PASSED"})

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def on(self, text, *replies):
        self._scripts.insert(0, (text, [*replies]))

    def plans(self, *replies):
        self.label = "large"
        self.on("You plan a change", *replies)

    def works(self, *replies, at=""):
        """Its turns in the tool loop, for one slice or for any."""
        self.on(f"Part {at} (yours)" if at else "code with tools", *replies)

    def asked(self, text):
        return [body for body in self.requests if text in prompt_of(body)]

    def _chat(self, request):
        self.requests.append(body := request.body)
        replies = next(queue for text, queue in self._scripts if text in prompt_of(body))
        if self.label == "large" and "`Brief: large`" in prompt_of(body):
            replies = ["Brief: large"] if len(body["messages"]) == 2 else replies
        reply = replies.pop(0) if replies[1:] else replies[0]
        reply = reply(body) if callable(reply) else reply
        deltas = [{"content": json.dumps(reply) if isinstance(reply, dict) else reply}]
        if isinstance(reply, list):
            deltas = [{"content": words} for words in reply if isinstance(words, str)]
            calls = (made for made in reply if not isinstance(made, str))
            deltas += [d for i, made in enumerate(calls) for d in self._in_pieces(i, *made)]
        ending = "length" if isinstance(reply, CutOff) else "stop"
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"delta": {}, "finish_reason": ending}]})
        usage = {"prompt_tokens": len(prompt_of(body)) // 3, "completion_tokens": 10}
        request.begin(200, {"Content-Type": "text/event-stream"})
        for chunk in (*map(json.dumps, [*chunks, {"choices": [], "usage": usage}]), "[DONE]"):
            request.wfile.write(f"data: {chunk}\n\n".encode())

    def _in_pieces(self, index, name, arguments):
        opening = {"id": f"call{len(self.requests)}x{index}", "function": {"name": name}}
        half = len(arguments) // 2
        rest = ({"function": {"arguments": text}} for text in (arguments[:half], arguments[half:]))
        return [{"tool_calls": [{"index": index, **piece}]} for piece in (opening, *rest)]


def prompt_of(body):
    contents = (message["content"] for message in body["messages"])
    return "\n".join(each if isinstance(each, str) else each[-1]["text"] for each in contents)


def results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def offered(body):
    return [tool["function"]["name"] for tool in body["tools"]]
