"""Synthetic fields."""
