"""Runs a plan through Snakemake, and stores what it gives."""
