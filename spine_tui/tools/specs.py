"""The tools that a model may be offered. Every word here is read on every turn."""

from collections.abc import Sequence

from spine_tui.llm.provider import Tool

_NUMBERS = ("start_line", "timeout")


def _tool(name: str, description: str, required: str, optional: str = "") -> Tool:
    fields = {
        field: {"type": "integer" if field in _NUMBERS else "string"}
        for field in f"{required} {optional}".split()
    }
    schema = {"type": "object", "properties": fields, "required": required.split()}
    return Tool(name, description, schema)


READ_FILE = _tool("read_file", "Read a file.", "file_path", "start_line")
GREP = _tool("grep", "Search the files for a regex.", "pattern", "path")
GLOB = _tool("glob", "List the files that match, as src/**/*.py.", "pattern")
LS = _tool("ls", "List a folder.", "", "path")
RECALL = _tool("recall", "Find code by what it does.", "query")
EDIT_FILE = _tool("edit_file", "Replace unique text in a file.", "file_path old_string new_string")
WRITE_FILE = _tool("write_file", "Write a whole file.", "file_path content")
REPLACE_SYMBOL = _tool(
    "replace_symbol", "Replace or add a function, class or Class.method.", "file_path name code"
)
REVERT_CHANGES = _tool("revert_changes", "Take back your edits.", "", "file_path")
BASH = _tool("bash", "Run a shell command in the project.", "command", "timeout")
ASK_USER = _tool("ask_user", "Ask the user what only they can know.", "question")
INJECT_CONTEXT = _tool("inject_context", "Keep a note that outlasts old output.", "label content")
SPAWN_AGENT = _tool("spawn_agent", "Have a read-only helper research a question.", "task")
FINISH = _tool("finish", "End with a summary or the answer.", "summary")

READING = (READ_FILE, GREP, GLOB, LS, RECALL)
CORE = (READ_FILE, GREP, EDIT_FILE, WRITE_FILE)
# In a small window only the core is offered at first, and the model asks for a category.
CATEGORIES = {
    "search": (GLOB, LS, RECALL, SPAWN_AGENT),
    "edit": (REPLACE_SYMBOL, REVERT_CHANGES),
    "shell": (BASH,),
    "notes": (ASK_USER, INJECT_CONTEXT),
}


def more_tools(categories: Sequence[str]) -> Tool:
    fields = {"category": {"type": "string", "enum": [*categories]}}
    schema = {"type": "object", "properties": fields, "required": ["category"]}
    return Tool("more_tools", "Get more tools.", schema)
