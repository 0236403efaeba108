"""The lexical indexes, and what goes into them. It may import `recall` and what it may."""
