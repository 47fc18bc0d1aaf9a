"""Simulate a network-on-chip with a photonic memory switch."""
