"""An editor, built on the protocol's own package. It holds every message to the schema."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

import acp
import jsonschema_rs
from acp import schema

from spine_tui.acp.agent import serve
from spine_tui.service.options import Options
from tests.projects import UNITTEST
from tests.scripted import PATIENCE


@cache
def definitions():
    """The published JSON Schema, which only the npm package carries. `.ci/run` installs it."""
    if not shutil.which("npm"):
        return None
    packages = subprocess.run(["npm", "root", "-g"], capture_output=True, text=True).stdout.strip()
    file = Path(packages, "@agentclientprotocol/sdk/schema/v1/schema.json")
    return json.loads(file.read_text())["$defs"] if file.exists() else None


@cache
def _validator(method, is_response):
    [name] = (
        (
            name
            for name, each in definitions().items()
            if each.get("x-method") == method and name.endswith("Response") == is_response
        )
        if method
        else ["Error"]
    )
    return jsonschema_rs.validator_for({"$defs": definitions(), "$ref": f"#/$defs/{name}"})


def validate(wire):
    """`wire` holds each message with its direction. A result is held to its request's method."""
    asked = {}
    for direction, message in wire:
        assert message["jsonrpc"] == "2.0"
        if method := message.get("method"):
            asked[direction == "incoming", message.get("id")] = method
            _validator(method, False).validate(message["params"])
        elif "error" in message:
            _validator("", True).validate(message["error"])
        else:
            method = asked[direction != "incoming", message["id"]]
            _validator(method, True).validate(message["result"])


class Editor:
    def __init__(self):
        self.wire = []
        self.asked = []
        self.choose = lambda call, options: options[0].option_id  # None cancels
        self.on_update = lambda update: None

    def observe(self, event):
        self.wire.append((event.direction.value, event.message))

    async def session_update(self, session_id, update, **_):
        self.on_update(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        if chosen := self.choose(tool_call, options):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen)
        else:
            await self.agent.cancel(session_id)
            outcome = schema.DeniedOutcome(outcome="cancelled")
        return schema.RequestPermissionResponse(outcome=outcome)

    async def begin(self, folder, servers=()):
        self.session = await self.agent.new_session(str(folder.root), mcp_servers=[*servers])
        self.id = self.session.session_id

    async def load(self, folder, session_id):
        self.id = session_id
        await self.agent.load_session(str(folder.root), session_id, mcp_servers=[])

    async def send(self, *blocks):
        blocks = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return (await self.agent.prompt(self.id, blocks)).stop_reason

    def cancel_soon(self):
        self._cancelling = asyncio.ensure_future(self.agent.cancel(self.id))

    def updates(self, *kinds):
        told = (m["params"]["update"] for _, m in self.wire if m.get("method") == "session/update")
        return [update for update in told if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    @property
    def calls(self):
        """Each as it is shown in the end."""
        shown = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in shown) == (update["sessionUpdate"] != "tool_call")
            shown[update["toolCallId"]] = shown.get(update["toolCallId"], {}) | update
        return [*shown.values()]

    @property
    def diffs(self):
        parts = (part for call in self.calls for part in call.get("content", ()))
        return [(p["path"], p.get("oldText"), p["newText"]) for p in parts if p["type"] == "diff"]


@asynccontextmanager
async def _connected(editor, agent):
    editor.agent = agent
    editor.greeting = await agent.initialize(acp.PROTOCOL_VERSION)
    yield editor
    assert {call["status"] for call in editor.calls} <= {"completed", "failed"}
    if definitions():  # without it, the package's generated types have still read each message
        validate(editor.wire)


@asynccontextmanager
async def in_process(**options):
    ours, theirs = [await asyncio.open_connection(sock=s, limit=2**26) for s in socket.socketpair()]
    given = Options(**{"check": UNITTEST, "attended": True, **options})
    serving, editor = asyncio.create_task(serve(given, theirs[1], theirs[0])), Editor()
    agent = acp.connect_to_agent(editor, ours[1], ours[0], observers=[editor.observe])
    try:
        async with _connected(editor, agent):
            yield editor
    finally:
        await agent.close()
        ours[1].close()
        await serving
        theirs[1].close()


@asynccontextmanager
async def as_a_program(*flags):
    editor, command = Editor(), (sys.executable, "-m", "spine_tui", "acp", *flags)
    started = acp.spawn_agent_process(editor, *command, env=os.environ, observers=[editor.observe])
    async with started as (agent, process), _connected(editor, agent):
        yield editor
        process.stdin.close()
        assert await asyncio.wait_for(process.wait(), PATIENCE) == 0
