"""Run any program of your own as a benchmark."""
