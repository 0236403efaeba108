"""How the scripted models read a request, unless a test says otherwise."""

import re

CLOSED_CHOICE = "The message may be in any language"
LABELS = {
    "chat": r"^(hi|thanks)\W*$",
    "question": r"^(how|what|why|where|explain)\b",
    "review": r"^review",
    "run": r"^run the tests",
    "conflict": r"conflict",
    "rename": r"^rename \S+ to \S+( \w+)?$|^rename the",
    "tests": r"^(add|write|create|set up|give) (\S+ ){0,4}?(tests?|suite)\b"
    r"(?!.* and (fix|make|add))",
    "files": r"^(delete|move) \S+\.\w+",
    "text": r"typo|spelling|docstring|comment|readme",
    "repair": r"tests? (\w+ )?(fail|pass)|^исправь|^--fix"
    r"|^fix (it|the bug|caf|(the )?(failing )?test)",
    "bug": r"\bfix\b|wrong|crash",
    "clean": r"refactor|simplify|tidy",
}
VERBS = {"chat": "say", "question": "explain", "conflict": "resolve", "files": "delete"}
VERBS |= {"tests": "add", "feature": "add", "text": "edit", "repair": "fix", "bug": "fix"}
VERBS |= {"clean": "simplify", "review": "review", "run": "run", "rename": "rename"}


def label_of(request):
    found = (
        name for name, pattern in LABELS.items() if re.search(pattern, request.strip().lower())
    )
    return next(found, "feature")


def picks(body, label=None):
    """A small model's reply to a closed choice, each of which ends a sentence."""
    *_, asked, last = (message["content"] for message in body["messages"])
    text, _, start = last.removesuffix(")").partition("\n(Begin with: ")
    text, start = (text, start) if start else (asked, last)
    label = label or label_of(text.strip('"'))
    if start.startswith("As for"):
        word = "not" if start.split()[2].rstrip(",") in bans_in(text) else "edit"
    elif start.startswith("It is about"):
        word = "same" if re.search(r"(?i)\n2.*\b(it|that|also|just)\b", text) else "next"
    elif start.startswith("They want me to change the"):
        word = "test" if "test" in text else "code"
    elif start.startswith("The guide"):
        word = "this"
    elif "was stopped" in body["messages"][0]["content"]:
        word = "resume" if re.search("go on|carry on", text) else "start"
    else:
        fix, add = "failing" if label == "repair" else "a", "tests" if label == "tests" else "the"
        word = {"fix": fix, "add": add, "and": "nothing", "to": VERBS[label]}[start.split()[-1]]
    return f" {word}"


def bans_in(request):
    return re.findall(r"(?i)(?:not|don't|never|without) \w+ ([\w./]+\w)", request)


def record(prompt, label=None):
    """A capable model's reply, when it is asked apart."""
    request = prompt.rpartition("Request: ")[2]
    label = label or label_of(request)
    is_answer = label in ("chat", "question", "review", "run")
    kind = "answer" if is_answer else "repair" if label == "repair" else "change"
    job = {"bug": "fix", "tests": "tests", "large": "large"}.get(label, "feature")
    return {"kind": kind, "job": job, "forbidden": bans_in(request)}
