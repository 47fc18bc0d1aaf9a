"""Traces of MPI programs, and the files that they are read from."""
