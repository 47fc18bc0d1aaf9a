"""Targets against a baseline, and runs against each other."""
