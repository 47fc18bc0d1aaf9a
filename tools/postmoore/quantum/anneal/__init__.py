"""Annealing instruction streams, and what their format costs in answers."""
