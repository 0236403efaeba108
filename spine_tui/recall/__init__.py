"""Search over a project's code and its ledger. It may import `editing` and all below it."""
