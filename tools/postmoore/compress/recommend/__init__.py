"""Finds a plan for an archive, and predicts what it saves."""
