"""One module for each `--model` prefix, named after it. It may import `llm` and what it may.

A module has `connect(config: ProviderConfig) -> Provider`, which contacts nothing. It may add
`async pull(config, on_progress)`, and `LOCAL_SERVERS` with `async models_at(url) -> list[Found]`
for the first run's search. Its key, `PREFIX_API_KEY`, is masked and hidden from commands.
A provider that sets `hosted` is sent masks in place of secrets. `openrouter.py` is a short example.
"""
