"""Sampler settings that every backend uses above temperature 0.

There is no repeat penalty anywhere: most replies copy code, which a penalty would corrupt.
"""

TOP_K = 40
TOP_P = 0.95
MIN_P = 0.05
SEED_RANGE = 2**31  # backends take other values to mean "random"
_NO_PENALTIES = {"repeat_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
LLAMA_SETTINGS = {"top_k": TOP_K, "min_p": MIN_P, **_NO_PENALTIES}  # for llama-server and Ollama
