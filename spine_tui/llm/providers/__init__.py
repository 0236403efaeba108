"""One module for each kind of backend, and what they share. It may import `llm` and what it may."""
