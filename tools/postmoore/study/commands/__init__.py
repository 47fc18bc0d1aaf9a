"""The commands that work on studies."""
