"""Reading the JSON that servers send."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, model_validator

from spine_tui.llm.provider import Odds


class Wire(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


def found_at(*paths: str, default: Any = None) -> Any:
    """A field that is read from the first of these dotted paths that exists."""
    choices = AliasChoices(*(AliasPath(*path.split(".")) for path in paths))
    return Field(default=default, validation_alias=choices)


class TokenOdds(Wire):
    """Ollama and OpenAI-style servers agree on this form."""

    token: str = ""
    logprob: float = -99.0
    top_logprobs: list["TokenOdds"] = []

    @property
    def odds(self) -> Odds:
        return Odds(self.token, tuple((top.token, top.logprob) for top in self.top_logprobs))
