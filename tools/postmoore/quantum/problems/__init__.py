"""Ising, QUBO and max-cut problems, for both kinds of machine."""
