"""Diagnoses, and the casebooks that hold them. It may import `service` and what it may."""
