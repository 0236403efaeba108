"""Unattended work. It may import `service` and what it may."""
