"""A network of switches, and the time that messages take on it."""
