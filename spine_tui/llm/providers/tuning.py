"""What a provider's entry may say about its server. None leaves a matter to be found out."""

from dataclasses import dataclass

from spine_tui.llm.provider import Usage

_PRICED_PER = 1_000_000


@dataclass(frozen=True)
class Tuning:
    concurrency: int | None = None
    guided_decoding: bool | None = None
    native_tools: bool | None = None
    max_retries: int | None = None
    input_price: float | None = None  # dollars for a million tokens
    cached_price: float | None = None
    output_price: float | None = None

    def cost(self, usage: Usage) -> float:
        fresh = self.input_price or 0.0
        cached = fresh if self.cached_price is None else self.cached_price
        read = (usage.prompt - usage.cached) * fresh + usage.cached * cached
        return (read + usage.output * (self.output_price or 0.0)) / _PRICED_PER
