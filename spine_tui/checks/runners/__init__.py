"""One module for each test runner. It may import `checks` and what it may."""
