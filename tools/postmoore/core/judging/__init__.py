"""Rows, their intervals, and whether they meet a requirement."""
