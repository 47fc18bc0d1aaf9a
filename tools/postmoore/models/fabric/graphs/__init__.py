"""Which switch is cabled to which."""
