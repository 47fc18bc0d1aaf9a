"""A problem as an annealer's instructions."""
