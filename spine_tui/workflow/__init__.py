"""The state machine, its gates and its phases. It may import `diagnosis` and all below it."""
