"""Reading the JSON that servers send."""

from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, field_validator, model_validator
from pydantic_core import PydanticUseDefault

from spine_tui.llm.provider import Odds

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Wire(BaseModel):
    """A null is an absent field. A field of another type fails, for `Endpoint.read` to explain."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data

    @field_validator("*", mode="before")
    @classmethod
    def _usable(cls, value: Any) -> Any:
        if value is None:  # at the end of a dotted path
            raise PydanticUseDefault
        # JSON can spell half a surrogate pair, which no file or terminal takes.
        return value.encode(errors="replace").decode() if isinstance(value, str) else value


def found_at(*paths: str, default: Any = None) -> Any:
    """A field that is read from the first of these dotted paths that exists."""
    choices = AliasChoices(*(AliasPath(*path.split(".")) for path in paths))
    return Field(default=default, validation_alias=choices)


class TokenOdds(Wire):
    """Ollama and OpenAI-style servers agree on this form."""

    token: str = ""
    logprob: float = Field(default=-99.0, le=1)  # also keeps NaN out
    top_logprobs: list["TokenOdds"] = []

    @property
    def odds(self) -> Odds:
        return Odds(self.token, tuple((top.token, top.logprob) for top in self.top_logprobs))
