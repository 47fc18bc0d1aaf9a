"""Emit, decode, verify and compare instruction streams for gate-model quantum machines."""
