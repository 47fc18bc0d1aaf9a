"""Instruction sets for quantum machines."""
