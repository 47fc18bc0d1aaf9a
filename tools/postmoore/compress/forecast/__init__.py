"""Predicts an archive's size from a sample."""
