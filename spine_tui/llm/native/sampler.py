"""Choosing the next token."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import llama_cpp
from llama_cpp.llama_grammar import json_schema_to_gbnf

from spine_tui.llm.provider import ModelError
from spine_tui.llm.sampling import MIN_P, SEED_RANGE, TOP_K, TOP_P

Sampler: TypeAlias = "llama_cpp.llama_sampler_p"  # the name exists only for type checkers


@contextmanager
def open_sampler(
    vocabulary: llama_cpp.llama_vocab_p,
    temperature: float,
    seed: int,
    schema: Mapping[str, Any] | None,
) -> Iterator[Sampler]:
    steps = [] if schema is None else [_grammar(vocabulary, schema)]
    if temperature <= 0:
        steps.append(llama_cpp.llama_sampler_init_greedy())
    else:
        steps += [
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
        yield chain
    finally:
        llama_cpp.llama_sampler_free(chain)


def _grammar(vocabulary: llama_cpp.llama_vocab_p, schema: Mapping[str, Any]) -> Sampler:
    advice = "Simplify the schema."
    try:
        grammar = json_schema_to_gbnf(json.dumps(schema))
    # The converter rejects with assertions and whatever its lookups happen to raise.
    except Exception as error:
        raise ModelError(f"The reply's schema is not supported ({error}). {advice}") from error
    # The converter lets raw line breaks into strings, which is not JSON.
    grammar = grammar.replace(r'char ::= [^"\\]', r'char ::= [^"\\\x00-\x1F]')
    sampler: Sampler
    sampler = llama_cpp.llama_sampler_init_grammar(vocabulary, grammar.encode(), b"root")
    if not sampler:  # sampling with it would crash
        raise ModelError(f"llama.cpp cannot parse the grammar of the reply's schema. {advice}")
    return sampler
