"""The lexical index, and what goes into it. It may import `recall` and what it may."""
