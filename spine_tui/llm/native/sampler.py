"""Choosing the next token."""

import ctypes
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import llama_cpp
import numpy
from llama_cpp.llama_grammar import json_schema_to_gbnf
from numpy.typing import ArrayLike

from spine_tui.llm.native.engine import Engine
from spine_tui.llm.provider import ModelError
from spine_tui.llm.sampling import MIN_P, SEED_RANGE, TOP_K, TOP_P

_Native: TypeAlias = "llama_cpp.llama_sampler_p"  # the name exists only for type checkers
_CANDIDATE = numpy.dtype([("id", numpy.int32), ("logit", numpy.float32), ("p", numpy.float32)])


class Sampler:
    def __init__(self, chain: _Native, grammar: "_Native | None") -> None:
        self._chain, self._grammar = chain, grammar

    def next_token(self, engine: Engine, row: int) -> int:
        """Matching a whole vocabulary against a grammar is slow, so the choice is tried first."""
        token = int(llama_cpp.llama_sampler_sample(self._chain, engine.context, row))
        if not self._grammar:
            return token
        if _applied([self._grammar], [token], numpy.zeros(1))[0]["logit"] == -numpy.inf:
            logits = engine.logits(row)
            token = int(_applied([self._grammar, self._chain], range(len(logits)), logits)[1])
        llama_cpp.llama_sampler_accept(self._grammar, token)
        return token


def _applied(samplers: Sequence[_Native], tokens: ArrayLike, logits: ArrayLike) -> tuple[Any, int]:
    """The first candidate afterwards, and the token that was chosen, if one was."""
    candidates = numpy.zeros(numpy.size(logits), _CANDIDATE)
    candidates["id"], candidates["logit"] = tokens, logits
    data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
    array = llama_cpp.llama_token_data_array(data, len(candidates), -1, False)
    for sampler in samplers:
        llama_cpp.llama_sampler_apply(sampler, ctypes.pointer(array))
    return candidates[0], int(candidates["id"][max(0, array.selected)])


@contextmanager
def open_sampler(
    vocabulary: llama_cpp.llama_vocab_p,
    temperature: float,
    seed: int,
    schema: Mapping[str, Any] | None,
) -> Iterator[Sampler]:
    grammar = None if schema is None else _grammar(vocabulary, schema)
    if temperature <= 0:
        steps = [llama_cpp.llama_sampler_init_greedy()]
    else:
        steps = [
            llama_cpp.llama_sampler_init_top_k(TOP_K),
            llama_cpp.llama_sampler_init_top_p(TOP_P, 1),
            llama_cpp.llama_sampler_init_min_p(MIN_P, 1),
            llama_cpp.llama_sampler_init_temp(temperature),
            llama_cpp.llama_sampler_init_dist(seed % SEED_RANGE),
        ]
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    for step in steps:
        llama_cpp.llama_sampler_chain_add(chain, step)
    try:
        yield Sampler(chain, grammar)
    finally:
        llama_cpp.llama_sampler_free(chain)
        if grammar:
            llama_cpp.llama_sampler_free(grammar)


def _grammar(vocabulary: llama_cpp.llama_vocab_p, schema: Mapping[str, Any]) -> _Native:
    advice = "Simplify the schema."
    try:
        grammar = json_schema_to_gbnf(json.dumps(schema))
    # The converter rejects with assertions and whatever its lookups happen to raise.
    except Exception as error:
        raise ModelError(f"The reply's schema is not supported ({error}). {advice}") from error
    # The converter lets raw line breaks into strings, which is not JSON.
    grammar = grammar.replace(r'char ::= [^"\\]', r'char ::= [^"\\\x00-\x1F]')
    sampler: _Native
    sampler = llama_cpp.llama_sampler_init_grammar(vocabulary, grammar.encode(), b"root")
    if not sampler:  # sampling with it would crash
        raise ModelError(f"llama.cpp cannot parse the grammar of the reply's schema. {advice}")
    return sampler
