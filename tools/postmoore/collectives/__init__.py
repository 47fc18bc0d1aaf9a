"""Measure MPI collectives, prove SHARP offload, find slow links, and tune."""
