"""The catalog, and getting a model onto this machine. It may import `llm` and what it may."""
