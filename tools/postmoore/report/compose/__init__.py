"""The report before it has a format."""
