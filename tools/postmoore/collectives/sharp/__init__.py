"""Asking for SHARP, and the evidence that it was used."""
