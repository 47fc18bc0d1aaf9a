"""Floats as byte planes, of which a reader takes only as many as it needs."""
