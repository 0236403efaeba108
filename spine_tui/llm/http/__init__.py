"""Speaking to model servers. It may import `llm` and what it may."""
