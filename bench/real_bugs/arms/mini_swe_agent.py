"""mini-swe-agent, through its command line and llama-server. It is not told where the bug is."""

import json
import os
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench.real_bugs.arms import child, llama_server, meter
from bench.real_bugs.sandbox import enclosure
from bench.real_bugs.trial import Outcome, Trial
from bench.sources import installed
from spine_tui.llm.provider import Usage

RELEASE = "mini-swe-agent==2.4.6"

# The first block of shell in a reply. Small models forget the agent's own name for the fence.
ACTION = r"\A.*?```(?:mswea_bash_command|bash|sh|shell)[ \t]*\n(.*?)(?:```|\Z)"
# Its own limit of 10,000 characters takes a CPU most of a trial to read.
OBSERVATION = """\
{% if output.exception_info %}<exception>{{ output.exception_info }}</exception>
{% endif %}<returncode>{{ output.returncode }}</returncode>
<output>
{% if output.output | length < 3000 %}{{ output.output }}{% else %}{{ output.output[:1500] }}
[Too long, so the middle is left out. Use grep, or sed -n, to see a part.]
{{ output.output[-1500:] }}{% endif %}</output>"""


def program() -> Path:
    return installed(RELEASE) / "mini"


def _settings(trial: Trial, url: str) -> dict[str, Any]:
    """What differs from the mini_textbased.yaml that it ships."""
    # It adds a --chdir. Bubblewrap warns of a second one, and the warning hides a submission.
    sandbox, *options = enclosure(trial.folder)
    return {
        "agent": {"agent_class": "default", "cost_limit": 0, "max_consecutive_format_errors": 0},
        "environment": {
            "environment_class": "bubblewrap",
            "cwd": str(trial.folder),
            "executable": sandbox,
            "wrapper_args": options,
        },
        "model": {
            "model_class": "litellm_textbased",
            "model_name": "openai/local",
            "cost_tracking": "ignore_errors",
            "action_regex": ACTION,
            "observation_template": OBSERVATION,
            "model_kwargs": {
                "api_base": f"{url}/v1",
                "api_key": "none",
                "temperature": 0.3,
                "seed": 0,
                "max_tokens": 1024,
                "stop": ["```\n"],  # or it goes on to imagine the output, and more commands
                "timeout": trial.limit,
            },
        },
    }


def run(trial: Trial) -> Outcome:
    started, home = time.monotonic(), trial.home
    trajectory, settings = home / "trajectory.json", home / "settings.yaml"
    command = [program(), "-c", "mini_textbased.yaml", "-c", settings, "-o", trajectory]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "MSWEA_CONFIGURED": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it downloads a price list
    }
    asked: list[meter.Exchange] = []
    with llama_server.serving(trial.gguf, home) as server, meter.metered(server, asked) as url:
        loading = time.monotonic() - started
        settings.write_text(json.dumps(_settings(trial, url)))
        with child.started(
            [*command, "-t", trial.request], home, environment, home / "mini"
        ) as mini:
            in_time = child.ended(mini, trial.limit - loading)
            tokens = sum((each.tokens for each in asked), Usage())
            model_seconds = sum(each.seconds for each in asked)
    if in_time and not asked:
        raise RuntimeError(f"mini-swe-agent asked nothing:\n{(home / 'mini.err').read_text()}")
    record = json.loads(trajectory.read_text()) if trajectory.exists() else {"messages": []}
    status = record["info"]["exit_status"] if in_time else "out of time"
    return Outcome(
        status,
        claimed=status == "Submitted",
        requests=len(asked),
        tokens=tokens,
        loading_seconds=loading,
        model_seconds=model_seconds,
        command_seconds=_command_seconds(record["messages"]),
    )


def _command_seconds(messages: list[dict[str, Any]]) -> float:
    facts = [message.get("extra", {}) for message in messages]
    ran = (pair for pair in pairwise(facts) if "actions" in pair[0] and "returncode" in pair[1])
    return sum(result["timestamp"] - reply["timestamp"] for reply, result in ran)
