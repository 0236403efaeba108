"""llama.cpp in a child process. It may import `llm` and what it may."""
