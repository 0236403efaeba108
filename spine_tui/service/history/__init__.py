"""Reading the ledger, and keeping the project's facts. It may import `service` and what it may."""
