"""The words with which a chat template sets a model's thinking apart from its answer."""

import re
from dataclasses import dataclass

# For a server's raw text, and for a template that never shows a past thought.
KNOWN_THOUGHTS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
_TAG = r"<[^<>\s]+>|\[/?[A-Z_]+\]"


@dataclass(frozen=True)
class Markers:
    opening: str = "<think>"
    closing: str = "</think>"
    bridge: str = ""  # starts the message after a thought, where that is a message of its own
    header: str = ""  # comes before an answer's first word, but not before a call

    @classmethod
    def found(cls, prompt: str, past: str, thought: str, header: str) -> "Markers":
        """From a prompt with thinking on, and the same once the reply `thought` is in the past."""
        before, shown, after = past.partition(thought)
        closing = re.match(rf"\s*({_TAG})", after)
        if shown and closing and before.startswith(prompt.rstrip()):
            last_tag = re.search(rf"(?:{_TAG})\Z", prompt.rstrip())
            opening = before[len(prompt.rstrip()) :].strip() or (last_tag[0] if last_tag else "")
            if re.match(_TAG, opening) and _could_pair(opening, closing[1]):
                rest = after[closing.end() :]
                bridge = next(rest[:n] for n in range(80, -1, -1) if prompt.endswith(rest[:n]))
                return cls(opening, closing[1], bridge.strip(), header)
        opening = next((o for o in KNOWN_THOUGHTS if prompt.rstrip().endswith(o)), "")
        opening = opening or next((o for o in KNOWN_THOUGHTS if o in prompt), cls.opening)
        return cls(opening, KNOWN_THOUGHTS[opening], header=header)

    @property
    def empty_thought(self) -> str:
        if self.bridge:
            return f"{self.opening}{self.closing}{self.bridge}"
        return f"{self.opening}\n\n{self.closing}\n\n"

    def opened_by(self, prompt: str) -> bool:
        return prompt.rstrip().endswith(self.opening)

    def past_thinking(self, prompt: str, *, may_call: bool = False) -> str:
        """`prompt`, taken on to where the reply can only be an answer, or a call."""
        if self.opened_by(prompt):
            prompt += self.closing + self.bridge if self.bridge else f"\n{self.closing}\n\n"
        elif may_call and self.bridge:
            prompt += self.empty_thought
        return prompt if may_call else prompt + self.header


def _could_pair(opening: str, closing: str) -> bool:
    """A template that shows a thought as plain text has turn markers around it, or a call."""
    about_thinking = re.search("think|thought|analysis|reason|inner", opening, re.IGNORECASE)
    return bool(about_thinking) and "call" not in closing.lower()
